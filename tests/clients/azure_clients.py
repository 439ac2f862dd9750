"""Azure's clients for one account, and a plain one for what no SDK sends."""

import base64
import hashlib
import hmac
import http.client
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from email.utils import formatdate
from typing import Any
from urllib.parse import parse_qs, urlsplit

import pytest
from azure.core.exceptions import HttpResponseError
from azure.data.tables import TableServiceClient
from azure.storage.blob import BlobServiceClient
from azure.storage.queue import QueueServiceClient

WAIT_LIMIT_SECONDS = 90
# By default a failure takes a minute and a half to show.
RETRIES = {"initial_backoff": 0, "increment_base": 1, "random_jitter_range": 0, "retry_total": 3}


class Account:
    def __init__(self, environment: dict[str, str]) -> None:
        self.connection = environment["AZURE_STORAGE_CONNECTION_STRING"]
        fields = dict(field.split("=", 1) for field in self.connection.split(";"))
        self.name, self.key = fields["AccountName"], fields["AccountKey"]
        self.endpoints = {service: fields[f"{service.title()}Endpoint"] for service in ("blob", "queue", "table")}
        self.blobs = self.blobs_with()
        self.queues = QueueServiceClient.from_connection_string(self.connection, **RETRIES)
        self.tables = TableServiceClient.from_connection_string(self.connection, retry_total=3)

    def blobs_with(self, **settings: Any) -> BlobServiceClient:
        return BlobServiceClient.from_connection_string(self.connection, **RETRIES, **settings)

    def sign(self, lines: list[str]) -> str:
        digest = hmac.digest(base64.b64decode(self.key), "\n".join(lines).encode(), hashlib.sha256)
        return base64.b64encode(digest).decode()

    def lite(self, service: str, method: str, target: str, headers: dict[str, str] | None = None) -> dict[str, str]:
        """`headers`, signed with Shared Key Lite for `target`, which is a path and a query."""
        signed = {"x-ms-date": formatdate(usegmt=True), "x-ms-version": "2021-12-02", **(headers or {})}
        url = urlsplit(target)
        resource = f"/{self.name}{url.path}" + "".join(f"?comp={part}" for part in parse_qs(url.query).get("comp", []))
        own = [f"{name}:{value}" for name, value in sorted(signed.items()) if name.startswith("x-ms-")]
        plain = [method, signed.get("Content-MD5", ""), signed.get("Content-Type", ""), ""]
        lines = [signed["x-ms-date"], resource] if service == "table" else [*plain, *own, resource]
        return {**signed, "Authorization": f"SharedKeyLite {self.name}:{self.sign(lines)}"}

    def connect(self, service: str) -> http.client.HTTPConnection:
        return http.client.HTTPConnection(urlsplit(self.endpoints[service]).netloc)

    def send(
        self, service: str, method: str, path: str, headers: dict[str, str] | None = None, body: bytes | None = None
    ) -> tuple[http.client.HTTPResponse, bytes]:
        """One request for a path below the account."""
        target = f"/{self.name}/{path}"
        return fetch(self.endpoints[service], method, self.lite(service, method, target, headers), body, target)


def fetch(
    url: str, method: str = "GET", headers: dict[str, str] | None = None, body: bytes | None = None, target: str = ""
) -> tuple[http.client.HTTPResponse, bytes]:
    """A request exactly as it is given. `target` replaces the path and the query of `url`."""
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc)
    try:
        connection.request(method, target or f"{parts.path}?{parts.query}", body, headers or {})
        response = connection.getresponse()
        return response, response.read()
    finally:
        connection.close()


@contextmanager
def refused(status: int, code: str | None = None) -> Iterator[None]:
    with pytest.raises(HttpResponseError) as caught:
        yield
    sent = caught.value.response.headers.get("x-ms-error-code") or getattr(caught.value, "error_code", None)
    assert (caught.value.status_code, code and sent) == (status, code)


def hours(count: int) -> datetime:
    return datetime.now(UTC).replace(microsecond=0) + timedelta(hours=count)


def eventually(look: Callable[[], Any]) -> Any:
    deadline = time.monotonic() + WAIT_LIMIT_SECONDS
    while not (found := look()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return found


@pytest.fixture(scope="session")
def account(environment: dict[str, str]) -> Account:
    return Account(environment)


@pytest.fixture
def container(account: Account, name: str) -> Any:
    return account.blobs.create_container(name)


@pytest.fixture
def blob(container: Any) -> Any:
    """The block blob `blob`, which holds the ten digits."""
    return container.upload_blob("blob", b"0123456789")


@pytest.fixture
def queue(account: Account, name: str) -> Any:
    return account.queues.create_queue(name)


@pytest.fixture
def table(account: Account, name: str) -> Any:
    return account.tables.create_table(name)
