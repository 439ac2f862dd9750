"""Containers, and blobs as wholes, through Azure's SDK."""

import base64
import hashlib
import io
import random
import socket

import pytest
from azure.core import MatchConditions
from azure.storage.blob import BlobPrefix, ContentSettings, PartialBatchErrorException
from azure.storage.extensions.checksums import crc64
from azure_clients import hours, refused

KEYS = ["a", "a b+c%20&?#", "a.txt", "a/", "a//b", "a/b", "a/b/c", "b", "é/😀"]
SETTINGS = {
    "content_type": "text/plain",
    "content_language": "de",
    "content_disposition": "attachment",
    "cache_control": "no-cache",
}


def names(blobs):
    return [blob.name for blob in blobs]


def encoded(digest):
    return base64.b64encode(digest).decode()


def test_containers_are_made_listed_and_deleted(account, name):
    made = [account.blobs.create_container(f"{name}-{letter}", {"Own": letter}) for letter in "abc"]
    with refused(409, "ContainerAlreadyExists"):
        made[0].create_container()
    with refused(400, "InvalidResourceName"):
        account.blobs.create_container("Upper")
    before = made[1].get_container_properties()
    assert made[1].set_container_metadata({"Own": "changed"})["etag"] != before.etag
    pages = account.blobs.list_containers(name, include_metadata=True, results_per_page=2).by_page()
    assert [[each.metadata["Own"] for each in page] for page in pages] == [["a", "changed"], ["c"]]
    made[0].upload_blob("deep/blob", b"x")
    made[0].delete_container()
    with refused(404, "ContainerNotFound"):
        made[0].download_blob("deep/blob")
    made[0].create_container()
    assert not names(made[0].list_blobs())


def test_a_blob_keeps_its_properties_and_metadata(container):
    metadata = {"MixedCase": "a b", "a_1": "x", "a1": "y"}
    blob = container.upload_blob("blob", b"text", metadata=metadata, content_settings=ContentSettings(**SETTINGS))
    for found in (blob.get_blob_properties(), next(iter(container.list_blobs(include=["metadata"])))):
        assert (found.size, found.blob_type, found.metadata) == (4, "BlockBlob", metadata)
        assert {name: found.content_settings[name] for name in SETTINGS} == SETTINGS
        assert found.content_settings.content_md5 == hashlib.md5(b"text").digest()
    etags = [blob.get_blob_properties().etag, blob.set_blob_metadata({"other": "1"})["etag"]]
    etags.append(blob.set_http_headers(ContentSettings(content_type="image/png"))["etag"])
    found = blob.get_blob_properties()
    assert (len(set(etags)), found.etag, found.metadata) == (3, etags[-1], {"other": "1"})
    assert (found.content_settings.content_type, found.content_settings.cache_control) == ("image/png", None)


@pytest.mark.differs(azurite="it has no limit on the size of metadata")
def test_bad_metadata_is_refused(blob):
    with refused(400, "InvalidMetadata"):
        blob.set_blob_metadata({"1st": "x"})
    with refused(400, "MetadataTooLarge"):
        blob.set_blob_metadata({"large": "x" * 8192})


@pytest.mark.differs(azurite="it refuses a tag with an empty value")
def test_tags_are_kept_apart_from_the_version(container):
    blob = container.upload_blob("blob", b"", tags={"a b": "c=d+e"})
    before = blob.get_blob_properties()
    assert (blob.get_blob_tags(), before.tag_count) == ({"a b": "c=d+e"}, 1)
    blob.set_blob_tags({"one": "1", "two": ""})
    assert blob.get_blob_properties().etag == before.etag
    assert next(iter(container.list_blobs(include=["tags"]))).tags.keys() == {"one", "two"}
    with refused(400):
        blob.set_blob_tags({"a?": "b"})


@pytest.mark.differs(azurite="it serves a range that starts at the end")
def test_ranges_are_read(container, blob):
    assert [blob.download_blob(*span).readall() for span in [(0, 1), (3, 4), (8, 100), (9,)]] == [
        b"0",
        b"3456",
        b"89",
        b"9",
    ]
    assert container.upload_blob("empty", b"").download_blob().readall() == b""
    with refused(416, "InvalidRange"):
        blob.download_blob(10, 1)
    with refused(404, "BlobNotFound"):
        container.download_blob("missing")


@pytest.mark.parametrize("check", ["md5", pytest.param("crc64", marks=pytest.mark.differs(azurite="it lacks CRC-64"))])
@pytest.mark.parametrize("block", [1 << 20, 64 << 20])
def test_a_large_blob_goes_up_and_down_under_checksums(account, container, name, check, block):
    content = random.Random(1).randbytes((5 << 20) + 123)
    blobs = account.blobs_with(max_single_put_size=block, max_block_size=block)
    blob = blobs.get_blob_client(name, "large")
    blob.upload_blob(io.BytesIO(content), validate_content=check, max_concurrency=3)
    assert blob.download_blob(validate_content=check, max_concurrency=3).readall() == content
    assert blob.download_blob(1234567, 3 << 20).readall() == content[1234567:][: 3 << 20]


@pytest.mark.parametrize(
    ("header", "right", "code"),
    [
        ("Content-MD5", hashlib.md5(b"new").digest(), "Md5Mismatch"),
        ("x-ms-content-crc64", crc64.compute(b"new", 0).to_bytes(8, "little"), "Crc64Mismatch"),
    ],
    ids=["md5", "crc64"],
)
@pytest.mark.differs(azurite="its code for a wrong MD5 is not Md5Mismatch, and it lacks CRC-64")
def test_a_wrong_checksum_stores_nothing(blob, header, right, code):
    with refused(400, code):
        blob.upload_blob(b"wen", overwrite=True, headers={header: encoded(right)})
    with refused(400, code):
        blob.stage_block("1", b"wen", headers={header: encoded(right)})
    assert (blob.download_blob().readall(), blob.get_block_list("all")[1]) == (b"0123456789", [])
    blob.upload_blob(b"new", overwrite=True, headers={header: encoded(right)})
    assert blob.download_blob().readall() == b"new"


def test_a_structured_body_is_checked_in_every_byte(stamp, account, blob, name):
    def number(value, width):
        return value.to_bytes(width, "little")

    def checksum(content):
        return number(crc64.compute(content, 0), 8)

    segments = [number(n, 2) + number(len(text), 8) + text + checksum(text) for n, text in [(1, b"ab"), (2, b"c")]]
    rest = number(1, 2) + number(2, 2) + b"".join(segments) + checksum(b"abc")
    message = b"\x01" + number(9 + len(rest), 8) + rest
    headers = {
        "x-ms-blob-type": "BlockBlob",
        "x-ms-structured-body": "XSM/1.0; properties=crc64",
        "x-ms-structured-content-length": "3",
    }
    flipped = [message[:at] + bytes([message[at] ^ 1]) + message[at + 1 :] for at in range(9, len(message))]
    for damaged in [*flipped, message[:-1], message + b"\0"]:
        assert account.send("blob", "PUT", f"{name}/blob", headers, damaged)[0].status == 400
    assert blob.download_blob().readall() == b"0123456789"
    assert account.send("blob", "PUT", f"{name}/blob", headers, message)[0].status == 201
    assert blob.download_blob().readall() == b"abc"


def test_an_upload_that_is_cut_off_stores_nothing(stamp, account, blob, name):
    target = f"/{account.name}/{name}/blob"
    headers = account.lite("blob", "PUT", target, {"x-ms-blob-type": "BlockBlob", "Content-Length": str(2 << 20)})
    connection = account.connect("blob")
    connection.request("PUT", target, b"x" * (1 << 20), headers)
    connection.sock.shutdown(socket.SHUT_WR)
    assert connection.getresponse().status == 400
    assert blob.download_blob().readall() == b"0123456789"


@pytest.mark.differs(azurite="it answers a write with 304")
def test_conditions_guard_reads_and_writes(container, blob):
    etag = blob.get_blob_properties().etag
    same, other = MatchConditions.IfNotModified, MatchConditions.IfModified
    changed = [{"etag": '"0x1"', "match_condition": same}, {"if_unmodified_since": hours(-1)}]
    unchanged = [{"etag": etag, "match_condition": other}, {"if_modified_since": hours(1)}]
    for condition in changed + unchanged:
        with refused(412 if condition in changed else 304):
            blob.download_blob(**condition)
        for write in (blob.set_blob_metadata, blob.delete_blob, blob.create_snapshot, blob.acquire_lease):
            with refused(412, "ConditionNotMet"):
                write(**condition)
        with refused(412, "ConditionNotMet"):
            blob.upload_blob(b"new", overwrite=True, **condition)
    with refused(409, "BlobAlreadyExists"):
        blob.upload_blob(b"new")
    assert blob.download_blob(if_modified_since=hours(-1), if_unmodified_since=hours(1)).readall() == b"0123456789"
    blob.upload_blob(b"new", overwrite=True, etag=etag, match_condition=same)
    assert blob.download_blob(etag=etag, match_condition=other).readall() == b"new"


def test_keys_list_in_byte_order_at_any_page_size(container):
    for key in KEYS:
        container.upload_blob(key, key.encode())
    for size in (1, 2, 5000):
        assert names(container.list_blobs(results_per_page=size)) == KEYS
    assert [container.download_blob(key).readall().decode() for key in KEYS] == KEYS
    assert names(container.list_blobs("a/")) == ["a/", "a//b", "a/b", "a/b/c"]


def test_a_delimiter_folds_keys(container):
    for key in ["a/b", "a/c/d", "a/c/e", "a/f-g", "a/f-h", "b"]:
        container.upload_blob(key, b"")
    for size in (1, 5000):
        walked = container.walk_blobs("a/", results_per_page=size)
        assert sorted((each.name, isinstance(each, BlobPrefix)) for each in walked) == [
            ("a/b", False),
            ("a/c/", True),
            ("a/f-g", False),
            ("a/f-h", False),
        ]
    assert sorted(names(container.walk_blobs(delimiter="-"))) == ["a/b", "a/c/d", "a/c/e", "a/f-", "b"]


@pytest.mark.differs(azurite="it fails on a name that XML cannot hold")
def test_a_listing_starts_at_a_name_and_encodes_what_xml_cannot_hold(container):
    for key in ["a", "b\uffff", "c\x01"]:
        container.upload_blob(key, b"")
    assert names(container.list_blobs(start_from="b\uffff")) == ["b\uffff", "c\x01"]
    container.upload_blob("c\x01d", b"")
    assert names(container.list_blobs("c\x01", results_per_page=1)) == ["c\x01", "c\x01d"]


def test_each_part_of_a_batch_stands_alone(container):
    for key in ["a", "b c/é", "d", "kept"]:
        container.upload_blob(key, b"")
    assert [part.status_code for part in container.set_standard_blob_tier_blobs("Hot", "a", "d")] == [200, 200]
    assert [part.status_code for part in container.delete_blobs("a", "b c/é")] == [202, 202]
    with pytest.raises(PartialBatchErrorException) as caught:
        container.delete_blobs("a", "d")
    assert [part.status_code for part in caught.value.parts] == [404, 202]
    assert names(container.list_blobs()) == ["kept"]
