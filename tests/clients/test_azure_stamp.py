"""The Azure API beside the rest of a stamp: the mount, other nodes, `wasctl`, and what is not implemented."""

import base64
import json
import os
import random
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from azure.core.exceptions import ResourceExistsError
from azure.storage.blob import (
    CorsRule,
    CustomerProvidedEncryptionKey,
    RetentionPolicy,
    StandardBlobTier,
)
from azure_clients import Account, eventually, fetch, refused

TREE = {
    "empty": b"",
    "a b/é.txt": b"text",
    "a b/deep/er/file": b"deep",
    "large": random.Random(2).randbytes((3 << 20) + 1),
}


def files_in(directory):
    return {str(path.relative_to(directory)): path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def test_a_tree_from_rsync_is_the_same_through_the_api(stamp, container, name, tmp_path):
    for key, content in TREE.items():
        (tmp_path / key).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / key).write_bytes(content)
        os.utime(tmp_path / key, (1e9, 1e9))
    os.setxattr(tmp_path / "large", "user.Origin", b"rsync")
    subprocess.run(["rsync", "-aX", f"{tmp_path}/", stamp.mount / "blobs" / name], check=True)
    listed = {each.name: each for each in container.list_blobs(include=["metadata"])}
    assert {key: container.download_blob(key).readall() for key in listed} == TREE
    assert {each.last_modified.timestamp() for each in listed.values()} == {1e9}
    assert (listed["large"].metadata, listed["large"].content_settings.content_md5) == ({"Origin": "rsync"}, None)


def test_a_tree_from_the_api_is_the_same_on_the_mount(stamp, container, name):
    times = {key: container.get_blob_client(key).upload_blob(TREE[key], metadata={"Origin": "sdk"}) for key in TREE}
    directory = stamp.mount / "blobs" / name
    assert files_in(directory) == TREE
    assert int((directory / "large").stat().st_mtime) == times["large"]["last_modified"].timestamp()
    assert os.getxattr(directory / "large", "user.Origin") == b"sdk"


def test_a_write_on_the_mount_changes_the_etag_and_drops_the_md5(stamp, blob, name):
    file, before = stamp.mount / "blobs" / name / "blob", blob.get_blob_properties()
    times = file.stat()
    with file.open("r+b") as opened:
        opened.write(b"x")
    os.utime(file, ns=(times.st_atime_ns, times.st_mtime_ns))
    after = blob.get_blob_properties()
    assert (after.etag != before.etag, after.content_settings.content_md5) == (True, None)


def test_a_lease_stops_writers_on_the_mount(stamp, blob, name):
    file, lease = stamp.mount / "blobs" / name / "blob", blob.acquire_lease()
    for change in (lambda: file.write_text("x"), file.unlink):
        with pytest.raises(OSError):
            change()
    assert blob.download_blob().readall() == b"0123456789"
    lease.release()
    file.write_text("free")
    assert blob.download_blob().readall() == b"free"


def test_of_sixteen_writers_through_three_nodes_one_wins(stamp, container, name):
    def race(number):
        blob = Account(stamp.environments[number % 3]).blobs.get_blob_client(name, "new/directory/prize")
        try:
            blob.upload_blob(str(number))
        except ResourceExistsError:
            return None
        return str(number).encode()

    with ThreadPoolExecutor(16) as pool:
        winners = [each for each in pool.map(race, range(16)) if each]
    assert winners == [container.download_blob("new/directory/prize").readall()]


def test_a_shared_link_reads_one_blob_and_can_be_resumed(stamp, container, name):
    blob = container.upload_blob("a b/é?+%.txt", b"0123456789")
    url = json.loads(stamp.run(f"--json blob share 'home/{name}/a b/é?+%.txt' --expires 2h"))["url"]
    response, body = fetch(url)
    assert body == b"0123456789"
    assert [fetch(url, method)[0].status for method in ("HEAD", "DELETE")] == [200, 403]
    resume = {"Range": "bytes=7-", "If-Range": response.headers["ETag"]}
    assert fetch(url, headers=resume)[1] == b"789"
    blob.upload_blob(b"another version", overwrite=True)
    assert fetch(url, headers=resume)[1] == b"another version"
    blob.upload_blob(b"short", overwrite=True)
    assert fetch(url, headers=resume)[1] == b"short"


def test_requests_and_their_bytes_are_metered_by_container_queue_and_table(stamp, account, name):
    expected = {kind: Counter() for kind in ("container", "queue", "table")}

    def send(kind, item, status, method, path, headers=None, body=None):
        response, answer = account.send("blob" if kind == "container" else kind, method, path, headers, body)
        assert response.status == status, answer
        expected[kind].update({item: 1, "bytes_in": len(body or b""), "bytes_out": len(answer)})

    send("container", "writes", 201, "PUT", f"{name}?restype=container")
    send("container", "writes", 201, "PUT", f"{name}/a", {"x-ms-blob-type": "BlockBlob"}, bytes(300_000))
    send("container", "reads", 206, "GET", f"{name}/a", {"x-ms-range": "bytes=0-999"})
    send("container", "reads", 404, "GET", f"{name}/missing")
    send("container", "lists", 200, "GET", f"{name}?restype=container&comp=list")
    assert account.send("blob", "GET", f"{name}/a", {"x-ms-date": "Sat, 01 Jan 2000 00:00:00 GMT"})[0].status == 403
    send("container", "deletes", 202, "DELETE", f"{name}/a")

    message = b"<QueueMessage><MessageText>job</MessageText></QueueMessage>"
    send("queue", "writes", 201, "PUT", name)
    send("queue", "writes", 201, "POST", f"{name}/messages", body=message)
    send("queue", "reads", 200, "GET", f"{name}/messages?peekonly=true")
    send("queue", "writes", 200, "GET", f"{name}/messages")

    # This one request names no table in its URL, so it counts for the account.
    account.tables.create_table(name)
    entity = f"{name}(PartitionKey='a',RowKey='b')"
    batch = f"--b\r\nContent-Type: application/http\r\n\r\nGET /home/{entity} HTTP/1.1\r\n\r\n--b--\r\n".encode()
    send("table", "writes", 204, "PUT", entity, {"Content-Type": "application/json"}, b'{"n": 1}')
    send("table", "lists", 200, "GET", f"{name}()")
    send("table", "reads", 202, "POST", "$batch", {"Content-Type": "multipart/mixed; boundary=b"}, batch)

    def metered():
        parts = json.loads(stamp.run("--json usage home --from 2020-01-01 --by-container"))["containers"]
        items = ("reads", "writes", "lists", "deletes", "bytes_in", "bytes_out")
        return {part["kind"]: Counter({item: part[item] for item in items}) for part in parts if part["name"] == name}

    eventually(lambda: metered().get("table", Counter())["reads"])
    assert metered() == expected


def test_metadata_can_be_asked_for_alone(stamp, account, blob, name):
    blob.set_blob_metadata({"Own": "1"})
    response, body = account.send("blob", "GET", f"{name}/blob?comp=metadata")
    assert ("x-ms-meta-Own", "1") in response.getheaders()
    assert (body, response.headers["Content-MD5"]) == (b"", None)


def test_on_a_write_a_tag_decides_and_not_a_time(stamp, account, blob, name):
    def put(headers):
        return account.send("blob", "PUT", f"{name}/blob", {"x-ms-blob-type": "BlockBlob", **headers}, b"new")[0].status

    long_ago = "Mon, 01 Jan 2001 00:00:00 GMT"
    assert put({"If-None-Match": "*", "If-Modified-Since": long_ago}) == 409
    assert blob.download_blob().readall() == b"0123456789"
    assert put({"If-Match": blob.get_blob_properties().etag, "If-Unmodified-Since": long_ago}) == 201


def test_a_request_that_is_nearly_right_loses_nothing(stamp, account, blob, queue, name):
    blob.set_blob_tags({"a": "b"})
    message = b"<QueueMessage><MessageText><order>1</order></MessageText></QueueMessage>"
    for service, method, path, body in [
        ("blob", "DELETE", f"{name}/blob?restype=container", None),
        ("blob", "PUT", f"{name}/blob?comp=tags", b"<Tags><Tag><Key>c</Key><Value>d</Value></Tag></Tags>"),
        ("queue", "POST", f"{name}/messages", message),
    ]:
        assert account.send(service, method, path, body=body)[0].status == 400, path
    assert (blob.get_blob_tags(), queue.peek_messages()) == ({"a": "b"}, [])


def test_a_page_of_a_listing_ends_early_only_when_it_is_large(stamp, container):
    keys = [f"{number:03}" for number in range(251)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda key: container.upload_blob(key, b"", metadata={"quotes": '"' * 4500}), keys))
    for include, wanted in [(None, [keys]), (["metadata"], [keys[:250], keys[250:]])]:
        assert [[each.name for each in page] for page in container.list_blobs(include=include).by_page()] == wanted


def test_an_option_that_would_change_a_result_is_not_ignored(stamp, account, container, table, name):
    for service, path in [
        ("table", "Tables?$orderby=TableName"),
        ("table", f"{name}()?$skip=1"),
        ("blob", f"{name}?restype=container&comp=list&showonly=files"),
    ]:
        assert account.send(service, "GET", path)[0].status == 501, path


def test_what_is_not_implemented_is_refused_and_changes_nothing(stamp, account, container, blob):
    key = CustomerProvidedEncryptionKey(*[base64.b64encode(bytes(32)).decode()] * 2)
    for call in [
        lambda: blob.upload_blob(b"x", overwrite=True, headers={"x-ms-encryption-key": key.key_value}),
        lambda: blob.upload_blob(b"x", overwrite=True, encryption_scope="scope"),
        lambda: blob.upload_blob(b"x", overwrite=True, standard_blob_tier=StandardBlobTier.ARCHIVE),
        lambda: blob.delete_blob(if_tags_match_condition="\"a\" = 'b'"),
        blob.undelete_blob,
        lambda: list(container.find_blobs_by_tags("\"a\" = 'b'")),
        lambda: account.blobs.set_service_properties(delete_retention_policy=RetentionPolicy(True, 7)),
        lambda: account.blobs.set_service_properties(cors=[CorsRule(["*"], ["GET"])]),
    ]:
        with refused(501, "NotImplemented"):
            call()
    assert blob.download_blob().readall() == b"0123456789"


def test_the_properties_of_each_service_can_be_read_and_set_as_they_are(account):
    for service in (account.blobs, account.queues, account.tables):
        found = service.get_service_properties()
        service.set_service_properties(analytics_logging=found["analytics_logging"], cors=[])
        assert service.get_service_properties()["cors"] == []
    assert account.blobs.get_account_information()["account_kind"] == "StorageV2"


def test_a_container_with_a_snapshot_cannot_be_deleted(stamp, container, blob, name):
    stamp.run(f"snapshot create home/{name} kept")
    with refused(409, "SnapshotsPresent"):
        container.delete_container()
    assert blob.download_blob().readall() == b"0123456789"
    stamp.run(f"snapshot delete home/{name} kept --yes")
    container.delete_container()
