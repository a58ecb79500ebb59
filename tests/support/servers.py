"""Real servers for tests, each on a free port of loopback."""

import os
import shutil
import signal
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import psutil
import pytest
import requests


def program(name):
    if found := shutil.which(name):
        return found
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(
        f"{name} is missing; `make test-services` installs it"
    )


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def running(command, log, **options):
    with log.open("ab") as output:
        process = subprocess.Popen(
            list(map(str, command)), stdout=output, stderr=output, start_new_session=True, **options
        )
    try:
        yield process
    finally:
        kill(process)


def kill(process):
    """With all that it has started, also in sessions of their own."""
    with suppress(psutil.NoSuchProcess):
        family = psutil.Process(process.pid).children(recursive=True) if process.poll() is None else []
        for child in family:
            with suppress(psutil.NoSuchProcess):
                child.kill()
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def until(condition, seconds=300, log=None, pause=0.5):
    """The condition's first true value. A server that does not answer yet counts as false."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(requests.RequestException):
            if found := condition():
                return found
        time.sleep(pause)
    return pytest.fail(f"still waiting after {seconds} s\n{log.read_text()[-5000:] if log else ''}")


def listening_beyond_loopback(process):
    found = []
    for member in [process, *process.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            found += [link.laddr for link in member.net_connections() if link.status == psutil.CONN_LISTEN]
    return [address for address in found if not address.ip.endswith(("127.0.0.1", "::1"))]
