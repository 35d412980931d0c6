"""`lastword demo`."""

import asyncio
from typing import Annotated

import typer

from lastword.cli.runner import command, stop_signal
from lastword.cli.terminal import out, say
from lastword.core.states import Reason, Status
from lastword.sandbox.demo import sample_posts
from lastword.sandbox.demo.deployment import DemoDeployment, open_demo
from lastword.sandbox.demo.script import CONVERSATIONS, HELD_FOR_THE_OWNER, Conversation


@command
async def demo(
    once: Annotated[bool, typer.Option("--once", help="Exit after the story.")] = False,
    port: Annotated[int, typer.Option(min=0, max=65535, help="Port to serve on; 0 picks a free one.")] = 0,
) -> None:
    """Run the real service against a pretend X, with no keys, and play a short story."""
    stop = stop_signal()
    async with open_demo(port, stop) as deployment:
        out.print("Lastword demo", style="bold")
        out.print("The service and its Postgres are real. X is a local sandbox, and everyone on it is invented.")
        if deployment.real_model:
            out.print(f"The bot's lines are written by {deployment.real_model}.")
        else:
            out.print("The bot's lines are scripted. Set LLM_MODEL and a key to have a real model write them.")
        for conversation in CONVERSATIONS:
            await _show_conversation(deployment, conversation, stop)
        # A real model would be paid for 200 drafts.
        if not (deployment.real_model or stop.is_set()):
            await _show_outage_day(deployment)
        await _show_conversation(deployment, HELD_FOR_THE_OWNER, stop)
        if stop.is_set():
            return
        await _show_companions(deployment)
        if not once:
            deployment.connect_playground()
            out.print(f"\nThe console, signed in:  {deployment.sign_in_url}", style="bold")
            out.print(f"Play a person on X:      {deployment.playground_url}")
            out.print("Ctrl-C stops the demo and erases its data.")
            await stop.wait()


async def _show_conversation(deployment: DemoDeployment, conversation: Conversation, stop: asyncio.Event) -> None:
    bot_reply = None
    for post in conversation.posts:
        if stop.is_set():
            return
        if post is conversation.posts[0]:
            out.print(f"\n{conversation.title}", style="bold")
        text, tweet = await deployment.post(post, reply_to=bot_reply)
        say(f"@{post.author}", text, "cyan")
        item = await deployment.outcome(tweet)
        if item.passages:
            say("facts", str(item.passages[0]), "dim", "dim")
        for attempt in item.attempts:
            if attempt.faults:
                say("draft", f"{attempt.text}  (stopped: {' '.join(attempt.faults)})", "dim", "dim")
        if item.status is Status.REPLIED and item.cap:
            bot_reply = deployment.reply_to(tweet)
            say("@lastword", bot_reply.body, "green", note=item.cap.summary)
        elif item.reason is Reason.CHECKER_HELD:
            say("draft", item.draft or "", "dim", "dim")
            say(item.status, f"{item.reason}: {item.detail}", "yellow", "yellow")
        else:
            say(item.status, f"{item.reason}: {item.explanation}", "yellow", "yellow")


async def _show_companions(deployment: DemoDeployment) -> None:
    out.print("\nFrom the assistant's briefing", style="bold")
    for section in await deployment.briefing():
        if section["title"] in ("Bookmarks", "Notable"):
            item = section["items"][0]
            say(section["title"], f"@{item['author']}: {item['text']}", "cyan", note=(item["note"] or "").rstrip("."))
    out.print(f'\nScout looks for "{sample_posts.AGENDA}"', style="bold")
    for card in (await deployment.scout(sample_posts.AGENDA))[:2]:
        say(card["author"], card["text"], "cyan", note=f"bait {card['baitScore']}")


async def _show_outage_day(deployment: DemoDeployment) -> None:
    out.print("\nAn outage: one alert, then a serious notice that stops the jokes", style="bold")
    async for who, text in deployment.outage_day():
        say(who, text, {"@lastword": "green", "alert": "yellow", "notice": "yellow"}.get(who, "cyan"))
