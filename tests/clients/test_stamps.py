"""Clients of an account that is on another stamp than the one that they were given, and readers of a secondary."""

import json
import random
import threading
from collections.abc import Iterator
from email.utils import parsedate_to_datetime
from urllib.parse import urlsplit
from xml.etree import ElementTree

import pytest
from azure.core.exceptions import ResourceNotFoundError
from azure.storage.blob import BlobServiceClient, generate_blob_sas
from azure_clients import RETRIES, Account, eventually, fetch, hours, refused
from conftest import Stamp
from s3_clients import MIB, Bucket, connect, fails


@pytest.fixture(scope="module")
def stamps(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Stamp]:
    """The account `home` is on `local`, where its clients stay pointed."""
    started = Stamp(tmp_path_factory.mktemp("stamps"))
    try:
        started.run("up --nodes 1")
        started.run("stamp create east --local --nodes 1")
        started.environments = [started.environment("home")]
        yield started
    finally:
        started.run("down --force")


@pytest.fixture(scope="module")
def moved(stamps: Stamp) -> tuple[Account, Bucket, int]:
    """Fails the account over to `east` under a client that appends, and yields how often that did."""
    account, bucket = Account(stamps.environments[0]), Bucket(connect(stamps.environments[0]), "files")
    bucket.put("public", ACL="public-read")
    # On `east` the bare name of the bucket is another account's.
    stamps.run("account create other --stamp east")
    namesake = Bucket(connect(stamps.environment("other")), "files")
    namesake.create_bucket()
    namesake.put("public", b"another's", ACL="public-read")
    log = account.blobs.get_blob_client("files", "log")
    log.create_append_blob()
    stamps.run("account replicate home --to east")
    mover = threading.Thread(target=stamps.run, args=["account failover home"])
    mover.start()
    count = 0
    while mover.is_alive():
        log.append_block(f"{count}\n".encode())
        count += 1
    assert stamps.environment("home")["AWS_ENDPOINT_URL"] != stamps.environments[0]["AWS_ENDPOINT_URL"]
    return account, bucket, count


def test_each_append_during_a_move_is_made_once(moved: tuple[Account, Bucket, int]) -> None:
    _, bucket, count = moved
    assert bucket.read("log").decode().split() == [str(number) for number in range(count)]


def test_s3_requests_are_passed_on_whole(stamps: Stamp, moved: tuple[Account, Bucket, int]) -> None:
    _, bucket, _ = moved
    body = random.Random(1).randbytes(6 * MIB)
    bucket.put("large", body)
    assert bucket.read("large") == body
    assert bucket.head_object(Key="large")["ContentLength"] == len(body)
    assert fetch(bucket.presign("get_object", "public"))[1] == b"0123456789"
    assert fetch(f"{bucket.address}/public")[1] == b"0123456789"
    assert fetch(bucket.address, "GET", {"Host": "files.localhost"}, None, "/public?x-id=GetObject")[1] == b"0123456789"
    assert fetch(f"{bucket.address}/large")[0].status == 403

    form = bucket.client.generate_presigned_post("files", "posted")
    fields = [*form["fields"].items(), ("file", "x" * 100_000)]
    parts = "".join(f'--b\r\nContent-Disposition: form-data; name="{name}"\r\n\r\n{text}\r\n' for name, text in fields)
    kind = {"Content-Type": "multipart/form-data; boundary=b"}
    assert fetch(form["url"], "POST", kind, f"{parts}--b--\r\n".encode())[0].status == 204
    assert bucket.read("posted") == b"x" * 100_000

    wrong = Bucket(connect({**stamps.environments[0], "AWS_SECRET_ACCESS_KEY": "wrong"}), "files")
    with fails(403, "SignatureDoesNotMatch"):
        wrong.put("large", body)


def test_azure_requests_are_passed_on_whole(moved: tuple[Account, Bucket, int]) -> None:
    account, _, _ = moved
    blob = account.blobs.get_blob_client("files", "cased")
    blob.upload_blob(b"text", metadata={"MixedCase": "kept"})
    assert blob.get_blob_properties().metadata == {"MixedCase": "kept"}
    account.blobs.get_blob_client("files", "copy").start_copy_from_url(blob.url)
    for address, status in (("127.0.0.1", 200), ("192.0.2.1", 403)):
        terms = {"permission": "r", "expiry": hours(1), "ip": address}
        sas = generate_blob_sas("home", "files", "copy", account_key=account.key, **terms)
        claim = {"wasctl-forwarded": f"1 {address} true 00"}
        assert fetch(f"{account.endpoints['blob']}/files/copy?{sas}", headers=claim)[0].status == status


def test_a_request_keeps_its_id_when_it_is_passed_on(stamps: Stamp, moved: tuple[Account, Bucket, int]) -> None:
    request = moved[0].send("blob", "GET", "files/missing")[0].getheader("x-ms-request-id")

    def doors() -> set[str]:
        return {line["stamp"] for line in json.loads(stamps.run(f"logs --json --request {request} status=404"))}

    eventually(lambda: doors() == {"local", "east"})


def test_a_secondary_is_read_and_refuses_writes(stamps: Stamp, moved: tuple[Account, Bucket, int]) -> None:
    primary, secondary = Account(stamps.environment("home")), Account(stamps.environment("home --secondary"))
    assert f"BlobSecondaryEndpoint={secondary.endpoints['blob']}" in primary.connection
    primary.queues.create_queue("jobs").send_message("job", time_to_live=3600)
    primary.tables.create_table("people").create_entity({"PartitionKey": "uk", "RowKey": "ada"})
    written = primary.blobs.get_blob_client("files", "last").upload_blob(b"shown")["last_modified"]

    host = urlsplit(secondary.endpoints["blob"]).netloc
    blobs = BlobServiceClient.from_connection_string(secondary.connection, secondary_hostname=host, **RETRIES)
    eventually(lambda: blobs.get_service_stats()["geo_replication"]["last_sync_time"] > written)
    assert blobs.get_service_stats()["geo_replication"]["status"] == "live"
    assert blobs.get_blob_client("files", "last").download_blob().readall() == b"shown"
    assert "last" in blobs.get_container_client("files").list_blob_names()
    with pytest.raises(ResourceNotFoundError):
        blobs.get_blob_client("files", "absent").download_blob()
    queue, table = secondary.queues.get_queue_client("jobs"), secondary.tables.get_table_client("people")
    assert [message.content for message in queue.peek_messages()] == ["job"]
    assert [entity["RowKey"] for entity in table.list_entities()] == ["ada"]
    for write in (lambda: blobs.create_container("more"), queue.receive_message, table.delete_table):
        with refused(403, "InsufficientAccountPermissions"):
            write()

    # By its host name, at a node of the primary.
    target = "/?restype=service&comp=stats"
    headers = {**primary.lite("queue", "GET", target), "Host": "home-secondary.queue.example.test"}
    stats = ElementTree.fromstring(fetch(primary.endpoints["queue"], "GET", headers, None, target)[1])
    assert parsedate_to_datetime(stats.findtext("GeoReplication/LastSyncTime", "")) > written
    assert primary.send("blob", "GET", target[1:])[0].status == 400


def test_a_stamp_that_it_left_lets_go_of_a_deleted_account(stamps: Stamp, moved: tuple[Account, Bucket, int]) -> None:
    _, bucket, _ = moved
    stamps.run("account delete home --yes")
    eventually(lambda: fetch(f"{bucket.address}/public")[0].status == 403)
    with fails(403, "InvalidAccessKeyId"):
        bucket.read("public")
    stamps.run("account create heir --stamp local")
    heir = Bucket(connect(stamps.environment("heir")), "files")
    heir.create_bucket(ACL="public-read")
    heir.put("public", b"the heir's", ACL="public-read")
    assert fetch(f"{bucket.address}/public")[1] == b"the heir's"
