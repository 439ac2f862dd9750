"""Named keys, the states of accounts, rates and timeouts, as Azure's clients meet them."""

from typing import Any

from azure.storage.blob import (
    BlobServiceClient,
    generate_account_sas,
    generate_blob_sas,
)
from azure_clients import Account, fetch, hours, refused
from conftest import Stamp


def with_key(stamp: Stamp, name: str, flags: str) -> Account:
    stamp.run(f"account keys home --create {name} {flags}")
    return Account(stamp.environment(f"home --key {name}"))


def with_full_sas(signer: Account) -> BlobServiceClient:
    sas = generate_account_sas(signer.name, signer.key, "sco", "rwdlac", hours(1))
    return BlobServiceClient(signer.endpoints["blob"], sas)


def test_a_key_of_one_container_reaches_no_other_and_nor_does_its_sas(stamp: Stamp, blob: Any, name: str) -> None:
    guest = with_key(stamp, name, f"--container {name}-own")
    own = guest.blobs.create_container(f"{name}-own")
    for service in (guest.blobs, with_full_sas(guest)):
        service.get_blob_client(own.container_name, "a").upload_blob(b"own", overwrite=True)
        with refused(403, "AuthorizationFailure"):
            service.get_blob_client(name, "blob").download_blob()
        with refused(403, "AuthorizationFailure"):
            list(service.list_containers())
    sas = generate_blob_sas("home", name, "blob", account_key=guest.key, permission="r", expiry=hours(1))
    for source, status in [(blob.url, 404), (f"{blob.url}?{sas}", 403)]:
        with refused(status, "CannotVerifyCopySource"):
            own.get_blob_client("b").start_copy_from_url(source)
        with refused(status, "CannotVerifyCopySource"):
            own.get_blob_client("b").stage_block_from_url("1", source)
    own.get_blob_client("b").start_copy_from_url(f"{own.url}/a")
    own.delete_blobs("a", "b")
    with refused(403, "AuthorizationFailure"):
        guest.queues.create_queue(f"{name}-own")


def test_a_key_of_one_container_and_its_sas_reach_only_the_contents(stamp: Stamp, blob: Any, name: str) -> None:
    guest = with_key(stamp, name, f"--container {name}")
    own = guest.blobs.get_container_client(name)
    for call in [
        own.delete_container,
        with_full_sas(guest).get_container_client(name).delete_container,
        own.acquire_lease,
        lambda: own.create_container(public_access="blob"),
        lambda: own.set_container_access_policy({}, public_access="container"),
        lambda: own.get_blob_client("blob").set_legal_hold(True),
    ]:
        with refused(403, "AuthorizationFailure"):
            call()
    own.set_container_metadata({"by": "guest"})
    assert (blob.exists(), fetch(blob.url)[0].status) == (True, 404)


def test_a_key_of_one_container_lifts_no_legal_hold(stamp: Stamp, blob: Any, name: str) -> None:
    own = with_key(stamp, name, f"--container {name}").blobs.get_blob_client(name, "blob")
    blob.set_legal_hold(True)
    with refused(403, "AuthorizationFailure"):
        own.set_legal_hold(False)
    assert own.get_blob_properties().has_legal_hold
    assert not blob.set_legal_hold(False)["legal_hold"]
    assert own.set_legal_hold(True)["legal_hold"]
    blob.set_legal_hold(False)


def test_a_read_only_key_and_its_sas_change_nothing(stamp: Stamp, blob: Any, queue: Any, table: Any, name: str) -> None:
    queue.send_message("job")
    reader = with_key(stamp, name, "--read-only")
    for service in (reader.blobs, with_full_sas(reader)):
        seen = service.get_blob_client(name, "blob")
        assert seen.download_blob().readall() == b"0123456789"
        for change in (seen.delete_blob, seen.acquire_lease, seen.create_snapshot):
            with refused(403, "InsufficientAccountPermissions"):
                change()
    assert [message.content for message in reader.queues.get_queue_client(name).peek_messages()] == ["job"]
    with refused(403, "InsufficientAccountPermissions"):
        reader.queues.get_queue_client(name).receive_message()
    with refused(403):
        reader.tables.get_table_client(name).submit_transaction([("create", {"PartitionKey": "a", "RowKey": "b"})])
    assert not list(table.list_entities())

    # A batch is admitted by its own credential, and each part is checked by that part's.
    target = f"/home/{name}/blob"
    headers = "".join(f"{header}: {value}\r\n" for header, value in reader.lite("blob", "DELETE", target).items())
    body = f"--b\r\nContent-Type: application/http\r\n\r\nDELETE {target} HTTP/1.1\r\n{headers}\r\n--b--\r\n"
    kind = {"Content-Type": "multipart/mixed; boundary=b"}
    answer = Account(stamp.environments[0]).send("blob", "POST", "?comp=batch", kind, body.encode())[1]
    assert b"InsufficientAccountPermissions" in answer
    assert blob.exists()


def test_a_stranger_cannot_tell_by_a_malformed_request_what_exists(stamp: Stamp, blob: Any, name: str) -> None:
    host = Account(stamp.environments[0]).endpoints["blob"].removesuffix("/home")
    for method, rest, headers in [
        ("GET", "/blob?snapshot=never", {}),
        ("GET", "/blob", {"x-ms-encryption-key": "key"}),
        ("GET", "/blob?comp=nothing", {}),
        ("GET", "?comp=blobs", {}),
        ("GET", "", {}),
        ("PUT", "/blob?comp=expiry", {}),
        ("TRACE", "/blob", {}),
    ]:
        places = [f"home/{name}", "home/absent", f"nobody/{name}"]
        answers = [fetch(f"{host}/{place}{rest}", method, headers) for place in places]
        assert {(response.status, body) for response, body in answers} == {(404, answers[0][1])}, (method, rest)


def test_a_slow_request_times_out_a_busy_account_backs_off_and_a_suspended_one_is_disabled(
    stamp: Stamp, name: str
) -> None:
    stamp.run(f"account create {name} --max-bytes-in 60kB --max-requests 12")
    account = Account(stamp.environment(name))
    account.blobs.create_container("box")
    response, _ = account.send("blob", "PUT", "box/a?timeout=1", {"x-ms-blob-type": "BlockBlob"}, bytes(30_000))
    assert (response.status, response.getheader("x-ms-error-code")) == (500, "OperationTimedOut")
    assert account.send("blob", "GET", "box/a?timeout=soon")[0].status == 400
    codes = [account.send("blob", "GET", "box/a?timeout=30")[0].getheader("x-ms-error-code") for _ in range(20)]
    assert (codes[0], set(codes)) == ("BlobNotFound", {"BlobNotFound", "ServerBusy"})
    stamp.run(f"account set {name} --state suspended")
    with refused(403, "AccountIsDisabled"):
        list(account.blobs.list_containers())
