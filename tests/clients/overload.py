"""Crowds at the S3 and Azure doors of node-1, for tests/processes/faults/overload.rs.

That test provides the stamp, with `wasctl` on PATH, the accounts `home` and `other`, and the blob home/files/sample.
"""

import http.client
import json
import os
import select
import socket
import ssl
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import pytest
from azure.storage.blob import ResourceTypes, generate_account_sas
from azure_clients import WAIT_LIMIT_SECONDS, Account
from s3_clients import Bucket, connect

NODES = ["node-1", "node-2", "node-3"]
BUSY = {"s3": b"<Code>SlowDown</Code>", "azure": b"<Code>ServerBusy</Code>"}
DOORS = list(BUSY)
CROWD = 300 if "WASCTL_FULL_SIZE" in os.environ else 24
# Of the 32 that a node has for large Azure requests.
PLACES_OF_ONE_ACCOUNT = 24


def wasctl(arguments: str) -> Any:
    return json.loads(subprocess.check_output(["wasctl", "--json", *arguments.split()]) or "null")


class Tenant:
    """Makes each request once, where an SDK would hide a refusal by trying again."""

    def __init__(self, name: str) -> None:
        environment = wasctl(f"account env {name} --node node-1")
        self.trust = ssl.create_default_context(cafile=environment["AWS_CA_BUNDLE"])
        self.bucket, account = Bucket(connect(environment), "files"), Account(environment)
        self.endpoints, expiry = account.endpoints, datetime.now(UTC) + timedelta(hours=1)
        levels = ResourceTypes(container=True, object=True)
        self.sas = generate_account_sas(name, account.key, levels, "rwlac", expiry, services="bq")

    def url(self, door: str, method: str, key: str) -> str:
        if door == "s3":
            return self.bucket.presign(f"{method.lower()}_object", key)
        return f"{self.endpoints['blob']}/files/{key}?{self.sas}"

    def send(self, method: str, url: str, body: bytes | None = None) -> tuple[int, bytes]:
        parts = urlsplit(url)
        with closing(http.client.HTTPSConnection(parts.netloc, context=self.trust)) as connection:
            connection.request(method, f"{parts.path}?{parts.query}", body, {"x-ms-blob-type": "BlockBlob"})
            response = connection.getresponse()
            return response.status, response.read()

    def promise_large_message(self) -> ssl.SSLSocket:
        """The door asks for the body once the request has a place. None is ever sent."""
        parts = urlsplit(self.endpoints["queue"])
        plain = socket.create_connection((parts.hostname, parts.port or 443), WAIT_LIMIT_SECONDS)
        connection = self.trust.wrap_socket(plain, server_hostname=parts.hostname)
        head = f"POST {parts.path}/jobs/messages?{self.sas} HTTP/1.1\r\nHost: {parts.netloc}\r\n"
        connection.sendall(f"{head}Content-Length: 200000\r\nExpect: 100-continue\r\n\r\n".encode())
        connection.setblocking(False)
        return connection


@pytest.fixture(scope="module")
def home() -> Tenant:
    return Tenant("home")


@pytest.fixture(scope="module")
def other() -> Tenant:
    return Tenant("other")


def test_a_crowd_moves_large_blobs_through_both_doors(home: Tenant) -> None:
    sample = Path("sample").read_bytes()

    def visit(number: int) -> None:
        door, writes = DOORS[number % 2], number % 5 == 0
        key = f"doors/{number}" if writes else "sample"
        for method, body in [("PUT", sample)] * writes + [("GET", None)]:
            while (answer := home.send(method, home.url(door, method, key), body))[0] == 503:
                time.sleep(0.1)
            assert answer[0] < 300, answer
        assert answer[1] == sample

    with ThreadPoolExecutor(CROWD) as pool:
        list(pool.map(visit, range(CROWD)))


def test_one_account_leaves_places_for_the_listings_of_another(home: Tenant, other: Tenant) -> None:
    wasctl("queue create home/jobs")
    with ExitStack() as stack:
        waiting = [stack.enter_context(home.promise_large_message()) for _ in range(40)]

        def placed(patience: float) -> int:
            for connection in select.select(waiting, [], [], patience)[0]:
                try:
                    assert connection.recv(1024).startswith(b"HTTP/1.1 100")
                except ssl.SSLWantReadError:
                    continue
                waiting.remove(connection)
            return 40 - len(waiting)

        while placed(WAIT_LIMIT_SECONDS) < PLACES_OF_ONE_ACCOUNT:
            pass
        listing = f"{other.endpoints['blob']}/files?restype=container&comp=list&{other.sas}"
        assert other.send("GET", listing)[0] == 200
        assert placed(0) == PLACES_OF_ONE_ACCOUNT


def test_a_flood_is_told_to_back_off_at_both_doors_and_a_light_account_is_not(home: Tenant, other: Tenant) -> None:
    refused, over = {door: threading.Event() for door in DOORS}, threading.Event()

    def flood(number: int) -> None:
        door = DOORS[number % 2]
        url = home.url(door, "PUT", f"flood/{number}")
        while not over.is_set():
            status, answer = home.send("PUT", url, b"text")
            assert status < 300 or (status == 503 and BUSY[door] in answer), answer
            if status == 503:
                refused[door].set()

    # With slow disks, the flood's queue is longer than it may wait.
    for node in NODES:
        wasctl(f"fault disk {node} --slow 50ms")
    with ThreadPoolExecutor(64) as pool:
        floods, deadline = pool.map(flood, range(64)), time.monotonic() + WAIT_LIMIT_SECONDS
        try:
            while not all(event.is_set() for event in refused.values()):
                assert time.monotonic() < deadline, "the flood was not refused"
                for door in DOORS:
                    assert other.send("PUT", other.url(door, "PUT", "light"), b"text")[0] < 300
            accounts = {row["account"]: row for row in wasctl("top")["accounts"]}
        finally:
            over.set()
            for node in NODES:
                wasctl(f"fault clear --node {node}")
        list(floods)
    assert accounts["home"]["refused"] > 0 and accounts["home"]["throttled_percent"] > 0
    assert accounts["other"]["delayed"] == accounts["other"]["refused"] == 0
