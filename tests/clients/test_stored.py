"""Opens each stamp in tests/stored, finds everything that was written to it, and goes on using it."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
from conftest import Stamp
from s3_clients import Bucket, connect, fails
from stored_survey import CHECK, FILES, TREE, ask, sh, survey

ARCHIVES = sorted((Path(__file__).parent.parent / "stored").glob("*.tar.xz"))
DIFFERENCES = "rsync -aHAXnic --delete"
assert ARCHIVES


@pytest.fixture(scope="module", params=ARCHIVES, ids=lambda archive: archive.name)
def stored(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Stamp]:
    stamp = Stamp(tmp_path_factory.mktemp("stored"))
    try:
        sh(stamp, f"tar -x --no-same-owner -f '{request.param}'; ({TREE}); wasctl up --mount was")
        yield stamp
    finally:
        stamp.run("down --force")


def differences(then: Any, now: Any, place: str = "") -> list[str]:
    """A later version may add fields."""
    if isinstance(then, dict) and isinstance(now, dict):
        return [each for key in then for each in differences(then[key], now.get(key, "absent"), f"{place}/{key}")]
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return [each for at, old in enumerate(then) for each in differences(old, now[at], f"{place}/{at}")]
    return [] if then == now else [f"{place}: was {then}, is {now}"]


def test_everything_reads_as_it_did(stored: Stamp) -> None:
    then = json.loads((stored.directory / "survey.json").read_text())
    changes = differences(then["found"], survey(stored, then["period"]))
    assert not changes, "\n".join(changes)


def test_files_and_their_snapshots_are_what_was_written(stored: Stamp) -> None:
    assert sh(stored, f"{DIFFERENCES} tree/ {FILES}/.was-snapshots/monday/") == ""
    changes = sh(stored, f"{DIFFERENCES} --omit-dir-times --out-format=%n tree/ {FILES}/ | sed 's/^deleting //'")
    assert set(changes.split()) == {
        *("small", "deep/hard", "many/7", "late"),
        *("deep/er/", "deep/er/middling", "moved/", "moved/middling"),
    }
    assert sh(stored, f"cd {FILES}; cat deep/hard late .was-snapshots/tuesday/small") == "changed\nlate\nchanged\n"
    assert int(sh(stored, f"stat -c %b {FILES}/sparse")) < 100
    sh(stored, f"cmp tree/deep/er/middling {FILES}/moved/middling; cmp tree/large was/home/blobs/coded/large")
    assert "rs-2-1" in {extent["code"] for extent in ask(stored, "extent list --stamp local")}
    assert len(ask(stored, "partition list --stamp local --table blob")) == 2


def test_blobs_rows_and_messages_are_what_was_written(stored: Stamp) -> None:
    read = "cat blobs/objects/report blobs/azure/{plain,blocks,appends} tables/people/uk/alan.json queues/jobs"
    written = ["final", "after", "twoone", "first second", '{ "Born":  1912 }\n', "tried\nwaiting\nlate\n"]
    assert sh(stored, f"cd was/home; {read}") == "".join(written)
    people = ask(stored, "table query home/people")
    assert [(row["RowKey"], row["Born"]) for row in people] == [("ada", 1815), ("alan", 1912), ("grace", 1906)]


def test_keys_states_and_holds_still_refuse(stored: Stamp) -> None:
    reader = Bucket(connect(stored.environment("home --key reader")), "files")
    assert reader.read("late") == b"late\n"
    with fails(403, "AccessDenied"):
        reader.put("new")
    for command in ("container create shop/new", "blob delete home/held/ledger --yes"):
        assert sh(stored, f"wasctl {command} || echo $?") == "5\n"


def test_it_is_sound_and_takes_writes(stored: Stamp) -> None:
    sh(stored, CHECK)
    sh(
        stored,
        f"""cp tree/large {FILES}/new; echo more >> {FILES}/late; echo next >> was/home/queues/jobs
        echo '{{}}' > was/home/tables/people/us/new.json
        wasctl snapshot restore home/files monday deep --to again; wasctl snapshot delete home/files monday --yes
        wasctl gc --stamp local; wasctl down; wasctl up; {CHECK}
        cmp tree/large {FILES}/new; cmp tree/large {FILES}/large; diff -r --no-dereference tree/deep {FILES}/again""",
    )
    after = sh(stored, f"cat {FILES}/late; tail -n 1 was/home/queues/jobs; ls was/home/tables/people/us")
    assert after.split() == ["late", "more", "next", "grace.json", "new.json"]


def test_the_other_stamp_has_its_account_and_can_take_over(stored: Stamp) -> None:
    sh(stored, f"cmp tree/deep/er/middling was/away/blobs/files/middling; rsync -aHAXS {FILES}/ before/")
    stored.run("account failover home")
    assert ask(stored, "account show home")["stamp"] == "west"
    assert sh(stored, f"wasctl mount home/files after >&2; {DIFFERENCES} before/ after/") == ""
    assert sh(stored, "cat after/.was-snapshots/tuesday/small was/home/blobs/objects/report") == "changed\nfinal"
