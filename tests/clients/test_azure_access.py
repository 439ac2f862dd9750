"""Who may do what: keys, shared access signatures, stored policies and public containers."""

import base64
import json
import socket
from email.utils import format_datetime
from urllib.parse import parse_qs, urlencode, urlsplit

import pytest
from azure.core.credentials import AzureNamedKeyCredential, AzureSasCredential
from azure.data.tables import (
    TableAccessPolicy,
    TableClient,
    TableTransactionError,
    generate_table_sas,
)
from azure.storage import blob as blobs
from azure.storage import queue as queues
from azure_clients import Account, fetch, hours, refused


def blob_token(account, container, blob="blob", **terms):
    terms = {"permission": "r", "expiry": hours(1), **terms}
    return blobs.generate_blob_sas(account.name, container, blob, account_key=account.key, **terms)


def in_container(account, name, **terms):
    token = blobs.generate_container_sas(account.name, name, account.key, **terms)
    return blobs.ContainerClient(account.endpoints["blob"], name, token)


def in_table(account, name, signed=None, **terms):
    token = generate_table_sas(AzureNamedKeyCredential(account.name, account.key), signed or name, **terms)
    return TableClient(account.endpoints["table"], name, credential=AzureSasCredential(token))


def test_a_wrong_key_is_refused_by_every_service(account):
    wrong = account.connection.replace(account.key, base64.b64encode(b"wrong").decode())
    stranger = Account({"AZURE_STORAGE_CONNECTION_STRING": wrong})
    for listing in (stranger.blobs.list_containers, stranger.queues.list_queues, stranger.tables.list_tables):
        with refused(403):
            list(listing())


@pytest.mark.parametrize(
    ("service", "path"),
    [
        pytest.param("blob", "?comp=list", marks=pytest.mark.differs(azurite="it lacks Shared Key Lite for blobs")),
        ("queue", "?comp=list"),
        ("table", "Tables"),
    ],
)
def test_shared_key_lite_is_taken_with_any_version(account, service, path):
    headers = {"Accept": "application/json;odata=nometadata", "x-ms-version": "2099-01-01"}
    assert account.send(service, "GET", path, headers)[0].status == 200


@pytest.mark.differs(azurite="it does not check a request's date")
def test_an_old_request_cannot_be_sent_again(account):
    headers = {"Accept": "application/json", "x-ms-date": format_datetime(hours(-1), usegmt=True)}
    assert account.send("table", "GET", "Tables", headers)[0].status == 403


def test_a_host_name_picks_the_account_and_the_service(stamp, account, blob, queue, table, name):
    for service, target, wanted in [
        ("blob", f"/{name}/blob", b"0123456789"),
        ("queue", f"/?comp=list&prefix={name}", name.encode()),
        ("table", f"/Tables('{name}')", name.encode()),
    ]:
        headers = account.lite(service, "GET", target, {"Host": f"home.{service}.localhost"})
        response, body = fetch(account.endpoints["blob"], headers=headers, target=target)
        assert response.status == 200 and wanted in body


@pytest.mark.differs(azurite="it shows strangers the access policies of a public container")
def test_a_container_is_private_until_it_is_made_public(account, container, blob, name):
    anyone = blobs.ContainerClient(account.endpoints["blob"], name)

    def allowed():
        urls = [blob.url, f"{container.url}?restype=container&comp=list", f"{container.url}?restype=container&comp=acl"]
        return [fetch(url)[0].status == 200 for url in urls]

    assert allowed() == [False, False, False]
    container.set_container_access_policy({}, "blob")
    assert allowed() == [True, False, False]
    container.set_container_access_policy({}, "container")
    assert (allowed(), container.get_container_properties().public_access) == ([True, True, False], "container")
    assert fetch(blob.url, "DELETE")[0].status >= 400
    assert anyone.download_blob("blob").readall() == b"0123456789"
    container.set_container_access_policy({})
    assert allowed() == [False, False, False]


def test_a_stranger_cannot_tell_what_exists(stamp, account, blob, name):
    root = account.endpoints["blob"].removesuffix("/home")
    paths = [f"home/{name}/blob", f"home/{name}/missing", "home/missing/blob", f"missing/{name}/blob"]
    assert len({(response.status, body) for response, body in (fetch(f"{root}/{path}") for path in paths)}) == 1


def test_a_sas_for_a_blob_reaches_no_further(account, container, blob, name):
    other = container.upload_blob("other", b"")
    token = blob_token(account, name, content_type="text/x-own")
    response, body = fetch(f"{blob.url}?{token}")
    assert (body, response.headers["Content-Type"]) == (b"0123456789", "text/x-own")
    for method, url in [
        ("DELETE", f"{blob.url}?{token}"),
        ("DELETE", f"{blob.url}?{token.replace('sp=r', 'sp=rd')}"),
        ("GET", f"{other.url}?{token}"),
        ("GET", f"{container.url}?restype=container&comp=list&{token}"),
        ("GET", f"{blob.url}?{blob_token(account, name, expiry=hours(-1))}"),
        ("GET", f"{blob.url}?{blob_token(account, name, start=hours(1), expiry=hours(2))}"),
        ("GET", f"{blob.url}?{blob_token(account, name, protocol='https')}"),
    ]:
        assert fetch(url, method)[0].status == 403, url


def test_a_sas_for_a_name_with_line_breaks_does_not_open_its_first_line(stamp, account, blob, name):
    own = {field: value for field, [value] in parse_qs(blob_token(account, name)).items()}
    after_name = f"\n\n\n\n{own['sv']}\nb" + "\n" * 7
    token = blob_token(account, name, f"blob{after_name}x")
    signed = {field: value for field, [value] in parse_qs(token).items()}
    assert fetch(f"{blob.url}?{urlencode({**signed, 'rsct': f'x{after_name}'})}")[0].status == 403


@pytest.mark.differs(azurite="it does not check a SAS's addresses")
def test_a_sas_holds_for_its_addresses(account, blob, name):
    tokens = [blob_token(account, name, ip=range_) for range_ in ("127.0.0.1", "127.0.0.0-127.0.0.9", "127.0.0.2")]
    assert [fetch(f"{blob.url}?{token}")[0].status for token in tokens] == [200, 200, 403]


def test_a_sas_for_a_snapshot_does_not_open_its_blob(account, blob, name):
    time = blob.create_snapshot()["snapshot"]
    token = blob_token(account, name, snapshot=time)
    assert [fetch(f"{blob.url}?{query}{token}")[0].status for query in (f"snapshot={time}&", "")] == [200, 403]


def test_a_sas_that_may_create_may_not_replace(account, blob, name):
    creator = in_container(account, name, permission="cl", expiry=hours(1))
    creator.upload_blob("new", b"x", overwrite=True)
    with refused(403, "AuthorizationPermissionMismatch"):
        creator.upload_blob("blob", b"x", overwrite=True)
    with refused(403, "AuthorizationPermissionMismatch"):
        creator.get_blob_client("blocks").commit_block_list([])
    assert [(each.name, each.size) for each in creator.list_blobs()] == [("blob", 10), ("new", 1)]
    with refused(403):
        in_container(account, name, permission="racwdl", expiry=hours(1)).delete_container()


def test_each_part_of_a_batch_needs_its_permission(account, blob, name):
    for permission, status in [("rw", 403), ("d", 202)]:
        holder = in_container(account, name, permission=permission, expiry=hours(1))
        assert [part.status_code for part in holder.delete_blobs("blob", raise_on_any_failure=False)] == [status]


def test_an_account_sas_has_services_levels_and_permissions(account, blob, name):
    def holder(levels, permission, **terms):
        token = blobs.generate_account_sas(account.name, account.key, levels, permission, hours(1), **terms)
        return blobs.BlobServiceClient(account.endpoints["blob"], token)

    assert [each.name for each in holder("s", "l").list_containers(name)] == [name]
    assert holder("o", "r").get_blob_client(name, "blob").download_blob().readall() == b"0123456789"
    for client, code in [
        (holder("so", "d"), "AuthorizationResourceTypeMismatch"),
        (holder("c", "rwl"), "AuthorizationPermissionMismatch"),
        (holder("c", "d", services="qt"), "AuthorizationServiceMismatch"),
    ]:
        with refused(403, code):
            client.delete_container(name)
    holder("c", "d").delete_container(name)


def test_a_stored_policy_changes_and_revokes_its_signatures(account, container, blob, name):
    holder = in_container(account, name, policy_id="readers")
    container.set_container_access_policy({"readers": blobs.AccessPolicy("r", hours(1), hours(-1))})
    stored = container.get_container_access_policy()["signed_identifiers"]
    assert [(each.id, each.access_policy.permission) for each in stored] == [("readers", "r")]
    assert holder.download_blob("blob").readall() == b"0123456789"
    narrowed, expired = blobs.AccessPolicy("w", hours(1)), blobs.AccessPolicy("r", hours(-1))
    for policies in ({"readers": narrowed}, {"readers": expired}, {}):
        container.set_container_access_policy(policies)
        with refused(403):
            holder.download_blob("blob")


def test_a_sas_for_a_queue_follows_its_policy(account, queue, name):
    token = queues.generate_queue_sas(account.name, name, account.key, policy_id="senders")
    holder = queues.QueueClient(account.endpoints["queue"], name, token)
    queue.set_queue_access_policy({"senders": queues.AccessPolicy("ra", hours(1), hours(-1))})
    assert queue.get_queue_access_policy()["senders"].permission == "ra"
    holder.send_message("sent")
    assert [each.content for each in holder.peek_messages()] == ["sent"]
    for call in (holder.receive_message, holder.clear_messages, holder.delete_queue, holder.get_queue_access_policy):
        with refused(403):
            call()
    queue.set_queue_access_policy({})
    with refused(403):
        holder.send_message("late")


def test_a_sas_for_a_table_follows_its_policy(account, table, name):
    table.set_table_access_policy({"adders": TableAccessPolicy(permission="a", start=hours(-1), expiry=hours(1))})
    assert table.get_table_access_policy()["adders"].permission == "a"
    holder = in_table(account, name, policy_id="adders")
    holder.create_entity({"PartitionKey": "p", "RowKey": "a"})
    with refused(403):
        holder.get_entity("p", "a")
    with refused(403):
        in_table(account, name, f"{name}x", permission="r", expiry=hours(1)).get_entity("p", "a")


@pytest.mark.differs(azurite="it does not check a SAS's range of keys")
def test_a_sas_for_a_table_keeps_to_its_keys(account, table, name):
    for partition in "abcd":
        table.submit_transaction([("create", {"PartitionKey": partition, "RowKey": row}) for row in "12"])
    holder = in_table(account, name, permission="raud", expiry=hours(1), start_pk="b", start_rk="2", end_pk="c")
    for found in (holder.list_entities(results_per_page=1), holder.query_entities("RowKey ne '' or RowKey eq ''")):
        assert [each["PartitionKey"] + each["RowKey"] for each in found] == ["b2", "c1", "c2"]
    narrow = in_table(account, name, permission="r", expiry=hours(1), start_pk="c", end_pk="c", end_rk="1")
    pages = narrow.list_entities(results_per_page=1).by_page()
    assert ([each["RowKey"] for each in next(pages)], pages.continuation_token) == (["1"], None)
    with refused(400):
        list(holder.query_entities("RowKey ne '') or (RowKey eq ''"))
    for partition, row in ["b1", "d1"]:
        with refused(403):
            holder.get_entity(partition, row)
    with pytest.raises(TableTransactionError):
        holder.submit_transaction([("delete", {"PartitionKey": "b", "RowKey": row}) for row in "21"])
    assert len(list(table.list_entities())) == 8


def test_a_copy_needs_the_right_to_read_its_source(stamp, account, blob, name):
    stamp.run(f"account create {name}")
    other = Account(stamp.environment(f"{name} --node node-2"))
    copy = other.blobs.create_container("copies").get_blob_client("copy")
    writer = in_container(account, name, permission="w", expiry=hours(1)).get_blob_client("copy")
    for target in (copy, writer):
        with refused(404, "CannotVerifyCopySource"):
            target.start_copy_from_url(blob.url)
        with refused(403, "CannotVerifyCopySource"):
            target.stage_block_from_url("1", f"{blob.url}?{blob_token(account, name, permission='w')}")
    copy.start_copy_from_url(f"{blob.url}?{blob_token(account, name)}")
    assert (copy.download_blob().readall(), copy.get_blob_properties().copy.source) == (b"0123456789", blob.url)


def test_a_copy_fetches_nothing_from_elsewhere(stamp, container, blob):
    with socket.create_server(("127.0.0.1", 0)) as elsewhere:
        url = urlsplit(blob.url)._replace(netloc=f"127.0.0.1:{elsewhere.getsockname()[1]}").geturl()
        with refused(400, "CannotVerifyCopySource"):
            container.get_blob_client("copy").start_copy_from_url(url)
        elsewhere.setblocking(False)
        with pytest.raises(BlockingIOError):
            elsewhere.accept()


def test_the_name_that_az_gives_a_source_means_the_same_account(stamp, container, blob, name):
    copy, url = container.get_blob_client("copy"), f"https://home.blob.core.windows.net/{name}/blob"
    with refused(400, "CannotVerifyCopySource"):
        copy.start_copy_from_url(f"{url}?sv=2025-11-05&sig=AAAA")
    copy.start_copy_from_url(url)
    assert copy.download_blob().readall() == b"0123456789"


def test_a_key_outlives_one_rotation_and_a_mount_follows(stamp, name):
    stamp.run(f"account create {name}")
    first = [Account(stamp.environment(f"{name} --node node-{number}")) for number in (1, 2, 3)]
    first[0].blobs.create_container("files")
    with (stamp.mount.parent / name / "blobs/files/open").open("w") as held:
        stamp.run(f"account keys {name} --rotate")
        assert json.loads(stamp.run(f"--json account keys {name}"))["previous_key"] == first[0].key
        assert all(each.blobs.get_container_client("files").exists() for each in first)
        stamp.run(f"account keys {name} --rotate")
        for each in first:
            with refused(403, "AuthenticationFailed"):
                list(each.blobs.list_containers())
        held.write("kept")
    assert Account(stamp.environment(name)).blobs.get_blob_client("files", "open").download_blob().readall() == b"kept"
