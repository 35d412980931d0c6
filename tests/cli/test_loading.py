import asyncio
import signal
import subprocess
import sys
from itertools import chain
from pkgutil import iter_modules

import pytest
import typer
from typer.testing import CliRunner

from lastword.cli import app, commands
from tests.support.processes import environment


def every_command(group, path=()):
    for name, command in group.commands.items():
        yield from every_command(command, (*path, name)) if hasattr(command, "commands") else [((*path, name), command)]


def test_every_listed_command_loads_and_shows_its_summary():
    for path, command in every_command(typer.main.get_command(app)):
        shown = CliRunner().invoke(app, [*path, "--help"])
        assert shown.exit_code == 0, (path, shown.exception)
        assert command.help and command.help in " ".join(shown.output.split()), path


def test_every_module_of_commands_is_listed():
    assert sorted(chain(*commands.PANELS.values())) == sorted(each.name for each in iter_modules(commands.__path__))


def test_a_command_imports_only_the_heavy_libraries_that_it_uses():
    light, heavy = ["--help", "--version", "init --help"], ["status", "reply", "briefing", "case", "serve"]
    script = """if True:
        import sys
        from lastword.cli import app
        for arguments in sys.argv[1:]:
            app(arguments.split(), standalone_mode=False)
            print(*{'openai', 'sqlalchemy', 'mcp', 'a2a', 'apprise'} & set(sys.modules), file=sys.stderr)
    """
    arguments = [*light, *(f"{name} --help" for name in heavy)]
    ran = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True, check=True)
    assert ran.stderr.splitlines() == [""] * len(light) + ["sqlalchemy"] * len(heavy)


@pytest.mark.parametrize(("command", "number"), [("serve", signal.SIGTERM), ("demo", signal.SIGINT)])
async def test_a_signal_during_the_imports_ends_the_command_cleanly(command, number, database_url, tmp_path):
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-X", "importtime", "-m", "lastword", command, "--port=0"),
        cwd=tmp_path,
        env=environment(tmp_path, {"REPLY_MODE": "off", "DATABASE_URL": database_url}),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    )
    try:
        async with asyncio.timeout(90):
            async for line in process.stderr:
                if b"sqlalchemy" in line:
                    break
            process.send_signal(number)
            _, log = await process.communicate()
    finally:
        if process.returncode is None:
            process.kill()
    assert (process.returncode, b"Traceback" in log) == (0, False)
