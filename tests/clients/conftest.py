"""What the tests of real clients run against: a stamp of their own, or a peer.

    WASCTL=target/debug/wasctl pytest tests/clients
    eval "$(tests/benchmarks/peer up azurite DIR)"; PEER=azurite pytest tests/clients/test_azure*
"""

import json
import os
import shlex
import subprocess
import uuid
from collections.abc import Iterator
from pathlib import Path

import pytest

PEER = os.environ.get("PEER")

# Clients are to reach nothing but what they are given.
os.environ.update(
    no_proxy="*",
    AWS_EC2_METADATA_DISABLED="true",
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
)
pytest_plugins = ["azure_clients", "s3_clients"]


class Stamp:
    """Three nodes and the account `home`, which is mounted at `mount`."""

    def __init__(self, directory: Path) -> None:
        self.program = Path(os.environ["WASCTL"]).resolve()
        self.directory = directory
        self.mount = directory / "was/home"
        self.environments: list[dict[str, str]] = []

    def run(self, arguments: str) -> str:
        """Runs wasctl, with arguments as a shell would split them, and returns what it printed."""
        command = [str(self.program), "--home", str(self.directory / "home"), *shlex.split(arguments)]
        ran = subprocess.run(command, cwd=self.directory, capture_output=True, text=True, check=False)
        assert ran.returncode == 0, f"wasctl {arguments}: {ran.stderr}"
        return ran.stdout

    def environment(self, arguments: str) -> dict[str, str]:
        """What `wasctl account env ARGUMENTS` sets."""
        return json.loads(self.run(f"--json account env {arguments}"))


@pytest.fixture(scope="session")
def stamp(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Stamp]:
    if PEER:
        pytest.skip("it needs wasctl itself")
    started = Stamp(tmp_path_factory.mktemp("stamp"))
    try:
        started.run("up --mount was")
        started.environments = [started.environment(f"home --node node-{number}") for number in (1, 2, 3)]
        yield started
        started.run("fsck --quick")
    finally:
        started.run("down --force")


@pytest.fixture(scope="session")
def environment(request: pytest.FixtureRequest) -> dict[str, str]:
    """The variables of `wasctl account env`, or those that the peer set."""
    return dict(os.environ) if PEER else request.getfixturevalue("stamp").environments[0]


@pytest.fixture
def name() -> str:
    """One that is new, and fit for a bucket, a container, a table or a queue."""
    return f"t{uuid.uuid4().hex[:16]}"


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    for item in items:
        for mark in item.iter_markers("differs"):
            if PEER in mark.kwargs:
                item.add_marker(pytest.mark.xfail(reason=mark.kwargs[PEER], strict=True))
