"""Blocks, appends and pages; leases, snapshots and copies."""

from uuid import uuid4

import pytest
from azure.core import MatchConditions
from azure.storage.blob import (
    BlobBlock,
    BlobLeaseClient,
    BlockState,
    ContentSettings,
    generate_blob_sas,
)
from azure_clients import hours, refused

PAGE = 512


def read(blob):
    return blob.download_blob().readall()


def link(account, blob):
    terms = {"account_key": account.key, "permission": "r", "expiry": hours(1)}
    token = generate_blob_sas(account.name, blob.container_name, blob.blob_name, **terms)
    return f"{blob.url}?{token}"


def spans(ranges):
    return [(each.start // PAGE, (each.end + 1) // PAGE, each.cleared) for each in ranges]


def test_blocks_show_only_once_they_are_committed(container):
    blob = container.get_blob_client("blocks")
    for key, content in {"1": b"one ", "2": b"two ", "3": b"unused"}.items():
        blob.stage_block(key, content)
    assert not blob.exists()
    assert [each.name for each in container.list_blobs(include=["uncommittedblobs"])] == ["blocks"]
    assert [(block.id, block.size) for block in blob.get_block_list("all")[1]] == [("1", 4), ("2", 4), ("3", 6)]
    blob.commit_block_list(["2", "1", "2"], metadata={"a": "b"}, content_settings=ContentSettings("text/plain"))
    assert (read(blob), blob.get_blob_properties().content_settings.content_type) == (b"two one two ", "text/plain")
    committed, staged = blob.get_block_list("all")
    assert ([block.id for block in committed], staged) == (["2", "1", "2"], [])

    blob.stage_block("2", b"new")
    with refused(400, "InvalidBlockList"):
        blob.commit_block_list(["3"])
    blob.commit_block_list([BlobBlock("1", BlockState.COMMITTED), BlobBlock("2", BlockState.UNCOMMITTED)])
    assert read(blob) == b"one new"


def test_block_ids_have_one_length(blob):
    blob.stage_block("1", b"x")
    with refused(400, "InvalidBlobOrBlock"):
        blob.stage_block("1234567", b"x")


def test_an_append_blob_grows_under_its_conditions(container, blob):
    log = container.get_blob_client("log")
    log.create_append_blob()
    results = [log.append_block(b"one "), log.append_block(b"two", appendpos_condition=4, maxsize_condition=7)]
    places = [(each["blob_append_offset"], each["blob_committed_block_count"]) for each in results]
    assert places == [("0", 1), ("4", 2)]
    with refused(412, "AppendPositionConditionNotMet"):
        log.append_block(b"x", appendpos_condition=4)
    with refused(412, "MaxBlobSizeConditionNotMet"):
        log.append_block(b"x", maxsize_condition=7)
    with refused(409, "InvalidBlobType"):
        blob.append_block(b"x")
    assert (read(log), log.get_blob_properties().blob_type) == (b"one two", "AppendBlob")


@pytest.mark.differs(azurite="a copy of a sealed blob is not sealed")
def test_a_sealed_blob_takes_no_more(container):
    log = container.upload_blob("log", b"all", blob_type="AppendBlob")
    log.seal_append_blob()
    with refused(409, "BlobIsSealed"):
        log.append_block(b"x")
    for seal in (None, False):
        copy = container.get_blob_client(f"copy-{seal}")
        copy.start_copy_from_url(log.url, seal_destination_blob=seal)
        assert (read(copy), copy.get_blob_properties().is_append_blob_sealed) == (b"all", seal is None)


@pytest.mark.differs(azurite="its code for a range past the end is not InvalidPageRange")
def test_a_page_blob_is_sparse(container):
    disk = container.get_blob_client("disk")
    disk.create_page_blob(1 << 40)
    disk.upload_page(b"a" * 4 * PAGE, PAGE, 4 * PAGE)
    disk.upload_page(b"z" * PAGE, (1 << 40) - PAGE, PAGE)
    disk.clear_page(2 * PAGE, PAGE)
    assert spans(disk.list_page_ranges()) == [(1, 2, False), (3, 5, False), (2**31 - 1, 2**31, False)]
    disk.resize_blob(4 * PAGE)
    disk.resize_blob(5 * PAGE)
    assert read(disk) == b"".join(byte * PAGE for byte in (b"\0", b"a", b"\0", b"a", b"\0"))
    with refused(416, "InvalidPageRange"):
        disk.upload_page(b"x" * PAGE, 5 * PAGE, PAGE)


@pytest.mark.differs(azurite="it ignores maxresults, and lacks differences")
def test_page_ranges_come_in_pages_and_as_differences(container):
    disk = container.get_blob_client("disk")
    disk.create_page_blob(8 * PAGE)
    for page in (0, 2, 4):
        disk.upload_page(b"a" * PAGE, page * PAGE, PAGE)
    pages = [spans(page) for page in disk.list_page_ranges(results_per_page=2).by_page()]
    assert pages == [[(0, 1, False), (2, 3, False)], [(4, 5, False)]]
    earlier = disk.create_snapshot()
    disk.clear_page(0, PAGE)
    disk.upload_page(b"b" * PAGE, 6 * PAGE, PAGE)
    assert spans(disk.list_page_ranges(previous_snapshot=earlier)) == [(0, 1, True), (6, 7, False)]


def test_a_sequence_number_fences_writers(container):
    disk = container.get_blob_client("disk")
    disk.create_page_blob(PAGE, sequence_number=5)
    changes = [("increment", None), ("max", "3"), ("update", "4")]
    assert [disk.set_sequence_number(*change)["blob_sequence_number"] for change in changes] == [6, 6, 4]
    for condition in ({"if_sequence_number_lt": 4}, {"if_sequence_number_lte": 3}, {"if_sequence_number_eq": 5}):
        with refused(412, "SequenceNumberConditionNotMet"):
            disk.upload_page(b"x" * PAGE, 0, PAGE, **condition)
    assert disk.upload_page(b"x" * PAGE, 0, PAGE, if_sequence_number_eq=4)["blob_sequence_number"] == 4


def test_a_lease_keeps_other_writers_out(blob):
    lease, stranger = blob.acquire_lease(), BlobLeaseClient(blob)
    state = blob.get_blob_properties().lease
    assert (state.status, state.state, state.duration) == ("locked", "leased", "infinite")
    with refused(409, "LeaseAlreadyPresent"):
        stranger.acquire(15)
    with refused(409, "LeaseIdMismatchWithLeaseOperation"):
        stranger.release()
    with refused(412, "LeaseIdMissing"):
        blob.delete_blob()
    with refused(412, "LeaseIdMismatchWithBlobOperation"):
        blob.upload_blob(b"x", overwrite=True, lease=stranger)
    lease.change(str(uuid4()))
    lease.renew()
    blob.upload_blob(b"held", overwrite=True, lease=lease)
    assert stranger.break_lease(0) == 0
    assert (read(blob), blob.get_blob_properties().lease.state) == (b"held", "broken")
    with refused(409, "LeaseIsBrokenAndCannotBeRenewed"):
        lease.renew()
    with refused(400, "InvalidHeaderValue"):
        stranger.acquire(14)
    stranger.acquire(60)
    stranger.release()
    with refused(412, "LeaseNotPresentWithBlobOperation"):
        blob.delete_blob(lease=lease)
    blob.delete_blob()


def test_a_lease_keeps_a_container_from_deletion(container):
    lease = container.acquire_lease()
    container.upload_blob("blob", b"")
    with refused(412, "LeaseIdMissing"):
        container.delete_container()
    with refused(412, "LeaseIdMismatchWithContainerOperation"):
        container.delete_container(lease=str(uuid4()))
    container.delete_container(lease=lease)
    assert not container.exists()


@pytest.mark.differs(azurite="it lists a blob among its snapshots, not after them")
def test_a_snapshot_keeps_one_version(container, blob):
    first = blob.create_snapshot()["snapshot"]
    blob.upload_blob(b"second", overwrite=True)
    second = blob.create_snapshot({"own": "1"})["snapshot"]
    old, newer = (container.get_blob_client("blob", time) for time in (first, second))
    assert (read(old), newer.get_blob_properties().metadata) == (b"0123456789", {"own": "1"})
    assert [each.snapshot for each in container.list_blobs(include=["snapshots"])] == [first, second, None]
    with refused(409, "SnapshotsPresent"):
        blob.delete_blob()
    blob.start_copy_from_url(old.url)
    old.delete_blob()
    assert (read(blob), old.exists(), newer.exists()) == (b"0123456789", False, True)
    blob.delete_blob(delete_snapshots="only")
    assert [each.snapshot for each in container.list_blobs(include=["snapshots"])] == [None]
    blob.create_snapshot()
    blob.delete_blob(delete_snapshots="include")
    assert not list(container.list_blobs(include=["snapshots"]))


def test_a_write_to_a_snapshot_leaves_the_blob_alone(stamp, account, blob, name):
    path = f"{name}/blob?snapshot={blob.create_snapshot()['snapshot']}"
    assert account.send("blob", "PUT", path, {"x-ms-blob-type": "BlockBlob"}, b"x")[0].status == 400
    assert read(blob) == b"0123456789"


@pytest.mark.differs(azurite="its code for a source's condition is not SourceConditionNotMet")
def test_a_copy_is_a_blob_of_its_own(account, container, name):
    source = container.upload_blob("a b", b"text", metadata={"a": "1"}, content_settings=ContentSettings("text/plain"))
    copy = account.blobs.create_container(f"{name}-other").get_blob_client("copy")
    with refused(412, "SourceConditionNotMet"):
        copy.start_copy_from_url(source.url, source_etag='"0x1"', source_match_condition=MatchConditions.IfNotModified)
    started = copy.start_copy_from_url(source.url)
    source.delete_blob()
    found = copy.get_blob_properties()
    assert (read(copy), found.metadata, found.content_settings.content_type) == (b"text", {"a": "1"}, "text/plain")
    assert (found.copy.id, found.copy.status, found.copy.progress) == (started["copy_id"], "success", "4/4")
    with refused(409, "NoPendingCopyOperation"):
        copy.abort_copy(found.copy.id)
    with refused(404):
        copy.start_copy_from_url(source.url)


@pytest.mark.differs(azurite="it lacks the operations From URL")
def test_blobs_blocks_and_pages_are_written_from_a_url(account, container):
    url = link(account, container.upload_blob("source", b"ab" * PAGE, content_settings=ContentSettings("text/plain")))
    whole, blocks, log, disk = map(container.get_blob_client, ["whole", "blocks", "log", "disk"])
    whole.upload_blob_from_url(url)
    blocks.stage_block_from_url("1", url, 1, 3)
    blocks.commit_block_list(["1"])
    log.create_append_blob()
    log.append_block_from_url(url, 0, 2)
    disk.create_page_blob(PAGE)
    disk.upload_pages_from_url(url, 0, PAGE, PAGE)
    assert list(map(read, [whole, blocks, log, disk])) == [b"ab" * PAGE, b"bab", b"ab", b"ab" * (PAGE // 2)]
    assert whole.get_blob_properties().content_settings.content_type == "text/plain"
    with refused(400, "Md5Mismatch"):
        log.append_block_from_url(url, source_content_md5=bytes(16))
