"""The command line: arguments, and the printing of results. It may import anything, but a command imports its engines
only when it runs, so that `--help` is quick.
"""

import argparse
import logging
import os
import sys
from collections.abc import Sequence
from importlib.metadata import version

from evenhand.cli import operating, reading, running, starting
from evenhand.cli.arguments import Commands
from evenhand.errors import FAILED_RUN, WRONG_CALL
from evenhand.spark_jobs.errors import spark_errors_explained


def parser() -> argparse.ArgumentParser:
    root = argparse.ArgumentParser(
        prog="evenhand", description="Turn click logs into exposure-debiased retrieval models."
    )
    root.add_argument("--version", action="version", version=version("evenhand"))
    commands = Commands(root)
    for group in starting, running, reading, operating:
        group.declare(commands)
    return root


def main(argv: Sequence[str] | None = None) -> int:
    args = parser().parse_args(argv)
    os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "ERROR")
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    progress, handler = logging.getLogger("evenhand"), logging.StreamHandler()
    progress.setLevel(logging.INFO)
    progress.addHandler(handler)
    try:
        with spark_errors_explained():
            args.command(args)
    except (*WRONG_CALL, *FAILED_RUN) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2 if isinstance(error, WRONG_CALL) else 1
    except KeyboardInterrupt:
        print("interrupted; the same command picks up from the last finished step", file=sys.stderr)
        return 130
    finally:
        progress.removeHandler(handler)
    return 0
