"""`lastword sandbox`."""

from typing import Annotated

import typer

from lastword.cli.arguments import handle_option
from lastword.cli.runner import command, stop_signal
from lastword.cli.terminal import out
from lastword.runtime.http_server import bind
from lastword.sandbox import help_site
from lastword.sandbox.demo import sample_posts
from lastword.sandbox.server import open_sandbox


@command
async def sandbox(
    port: Annotated[int, typer.Option(min=0, max=65535, help="Port to listen on.")] = 8001,
    also: Annotated[str | None, handle_option("A further account, to rehearse `lastword init --account`.")] = None,
) -> None:
    """Run the pretend X and model alone, to rehearse going live."""
    stop = stop_signal()
    async with open_sandbox(sock=bind("127.0.0.1", port)) as box:
        sample_posts.add_past_mentions(box.world)
        sample_posts.add_to(box.feeds)
        settings = box.x_settings() | box.app_settings() | box.openid.settings() | box.model_settings()
        out.print("In an empty folder, point Lastword here, with a database of its own:\n")
        options = (f"--set {name}={value}" for name, value in settings.items())
        out.print(
            "lastword init --no-input --set DATA_DIR=data --set PUBLIC_URL=http://127.0.0.1:8000",
            *options,
            sep=" \\\n  ",
        )
        out.print("\nTo use the stream in place of the webhook, add --set X_STREAM=on.")
        out.print("To sign in as yourself, add --set OPERATORS=@you,you@example.com.")
        if also and also != box.world.bot.handle:
            box.add_account(also)
            out.print(f"Then run `lastword init --account {also}`. The sign-in page asks which account you are.")
        out.print(f"The help site is at {box.url}{help_site.PATH}")
        out.print(f"Mention the bot at {box.url}")
        out.print(f'The companions can track @{sample_posts.TRACKED}, and scout for "{sample_posts.AGENDA}".')
        out.print("Ctrl-C stops the sandbox, and it forgets everything.")
        await stop.wait()
