import subprocess
import sys

ABANDONS_A_FAILED_TASK = """
import asyncio
from lastword.runtime.logs import configure_logging

async def fail():
    raise ValueError("marma" + "lade")

async def main():
    asyncio.create_task(fail())
    await asyncio.sleep(0)

configure_logging()
asyncio.run(main())
"""


def test_a_librarys_log_line_names_an_exception_without_quoting_it():
    log = subprocess.run([sys.executable, "-c", ABANDONS_A_FAILED_TASK], capture_output=True, text=True).stderr
    assert "ValueError" in log
    assert "marmalade" not in log
