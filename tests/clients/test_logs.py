"""The id of a failed request finds its lines on every node that worked on it."""

import json
from typing import Any
from urllib.parse import parse_qs, quote, urlsplit

import pytest
from azure.core.exceptions import HttpResponseError
from azure.storage.blob import generate_blob_sas
from azure_clients import Account, eventually, fetch, hours
from botocore.exceptions import ClientError
from conftest import Stamp
from s3_clients import MIB, Bucket, connect

NODES = {"node-1", "node-2", "node-3"}


def lines_of(stamp: Stamp, request: str, nodes: set[str]) -> list[dict[str, Any]]:
    """Waits until these nodes have lines of the request."""

    def look() -> list[dict[str, Any]]:
        lines = json.loads(stamp.run(f"logs --json --request {request}"))
        return lines if {line["node"] for line in lines} >= nodes else []

    lines = eventually(look)
    assert [line["time"] for line in lines] == sorted(line["time"] for line in lines)
    assert {line["request"] for line in lines} == {request}
    return lines


def in_layer(lines: list[dict[str, Any]], layer: str) -> set[str]:
    return {line["node"] for line in lines if line["fields"].get("layer") == layer}


def at_door(lines: list[dict[str, Any]]) -> list[tuple[str, int]]:
    return sorted((line["node"], line["fields"]["status"]) for line in lines if "door" in line["fields"])


@pytest.fixture(scope="module")
def apart(stamp: Stamp) -> tuple[str, str, dict[str, str]]:
    """The node that serves all rows, another, and the environment of that other's doors."""
    for partition in json.loads(stamp.run("partition list --json")):
        stamp.run(f"partition move {partition['id']} --to node-1")
    # The first request after a move may go to the old server too.
    Bucket(connect(stamp.environments[1]), "files").put("first")
    return "node-1", "node-2", stamp.environments[1]


def test_a_failed_azure_call_is_found_at_its_door_and_its_partition(stamp: Stamp, apart: Any) -> None:
    server, door, environment = apart
    with pytest.raises(HttpResponseError) as caught:
        Account(environment).blobs.get_blob_client("files", "missing").download_blob()
    lines = lines_of(stamp, caught.value.response.headers["x-ms-request-id"], {server, door})
    assert (at_door(lines), in_layer(lines, "partition-server")) == ([(door, 404)], {server})
    (told,) = (line["fields"] for line in lines if "door" in line["fields"])
    assert (told["account"], told["path"]) == ("home", "/home/files/missing")
    assert told["error"].startswith("BlobNotFound")


def test_so_is_a_failed_s3_call(stamp: Stamp, apart: Any) -> None:
    server, door, environment = apart
    with pytest.raises(ClientError) as caught:
        Bucket(connect(environment), "files").read("missing")
    lines = lines_of(stamp, caught.value.response["ResponseMetadata"]["RequestId"], {server, door})
    assert (at_door(lines), in_layer(lines, "partition-server")) == ([(door, 404)], {server})


def test_a_failed_s3_upload_is_found_on_every_replica_of_its_bytes(stamp: Stamp, apart: Any) -> None:
    _, door, environment = apart
    with pytest.raises(ClientError) as caught:
        Bucket(connect(environment), "files").put("large", bytes(5 * MIB), ContentMD5="MDEyMzQ1Njc4OWFiY2RlZg==")
    request = caught.value.response["ResponseMetadata"]["RequestId"]
    eventually(lambda: in_layer(lines_of(stamp, request, NODES), "extent-node") == NODES)
    assert at_door(lines_of(stamp, request, NODES)) == [(door, 400)]


def test_no_log_has_a_secret_and_no_name_forges_a_line(stamp: Stamp, account: Account, s3: Any) -> None:
    sas = generate_blob_sas("home", "files", "gone", account_key=account.key, permission="r", expiry=hours(1))
    presigned = Bucket(s3, "files").presign("get_object", "gone")
    hostile = quote('\n{"level":"error","message":"forged"}\n\x1b[2J\x9b')
    answers = [
        fetch(f"{account.endpoints['blob']}/files/gone?{sas}")[0],
        fetch(f"{account.endpoints['blob']}/files/other?{sas}")[0],
        fetch(presigned)[0],
        fetch(presigned.replace("gone", "other"))[0],
        account.send("blob", "GET", f"files/{hostile}")[0],
        account.send("blob", "GET", f"{hostile}/blob")[0],
    ]
    for answer in answers:
        request = answer.getheader("x-ms-request-id") or answer.getheader("x-amz-request-id")
        eventually(lambda request=request: stamp.run(f"logs --request {request}"))  # type: ignore[misc]
    written = "".join(path.read_text() for path in stamp.directory.glob("home/local/local/*/*.log*"))
    signatures = [parse_qs(sas)["sig"][0], parse_qs(urlsplit(presigned).query)["X-Amz-Signature"][0]]
    for secret in [account.key, *signatures]:
        assert secret not in written and quote(secret) not in written
    assert "forged" in written
    assert all(json.loads(line)["message"] != "forged" for line in written.splitlines())
    for text in (written, stamp.run("logs forged"), stamp.run("logs --json forged")):
        assert text.replace("\n", "").isprintable()
