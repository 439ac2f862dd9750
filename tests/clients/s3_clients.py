"""boto3 for one account, and a signer for what it does not send."""

import hashlib
import hmac
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlsplit

import boto3
import pytest
from azure_clients import fetch
from botocore.config import Config
from botocore.exceptions import ClientError

MIB = 1 << 20


def connect(environment: dict[str, str], **settings: Any) -> Any:
    return boto3.client(
        "s3",
        endpoint_url=environment["AWS_ENDPOINT_URL"],
        aws_access_key_id=environment["AWS_ACCESS_KEY_ID"],
        aws_secret_access_key=environment["AWS_SECRET_ACCESS_KEY"],
        region_name=environment["AWS_REGION"],
        config=Config(**{"signature_version": "s3v4", "max_pool_connections": 16, **settings}),
    )


class Bucket:
    """A client whose calls all go to one bucket."""

    def __init__(self, client: Any, name: str) -> None:
        self.client, self.name = client, name
        self.address = f"{client.meta.endpoint_url}/{name}"

    def __getattr__(self, operation: str) -> Any:
        return lambda **arguments: getattr(self.client, operation)(Bucket=self.name, **arguments)

    def put(self, key: str, body: bytes = b"0123456789", **arguments: Any) -> Any:
        return self.put_object(Key=key, Body=body, **arguments)

    def read(self, key: str, **arguments: Any) -> bytes:
        return self.get_object(Key=key, **arguments)["Body"].read()

    def pages(self, operation: str, size: int = 1000, **arguments: Any) -> list[Any]:
        paginator = self.client.get_paginator(operation)
        return list(paginator.paginate(Bucket=self.name, PaginationConfig={"PageSize": size}, **arguments))

    def listed(self) -> list[str]:
        return [each["Key"] for page in self.pages("list_objects_v2") for each in page.get("Contents", [])]

    def presign(self, operation: str, key: str, seconds: int = 3600, **arguments: Any) -> str:
        return self.client.generate_presigned_url(operation, {"Bucket": self.name, "Key": key, **arguments}, seconds)


class Signed:
    """One request, signed in its headers with SigV4."""

    def __init__(self, environment: dict[str, str], method: str, target: str, headers: dict[str, str]) -> None:
        self.endpoint, self.method, self.target = environment["AWS_ENDPOINT_URL"], method, target
        self.time = datetime.now(UTC).strftime("%Y%m%dT%H%M%SZ")
        self.scope = f"{self.time[:8]}/{environment['AWS_REGION']}/s3/aws4_request"
        self.key = f"AWS4{environment['AWS_SECRET_ACCESS_KEY']}".encode()
        for part in self.scope.split("/"):
            self.key = hmac.digest(self.key, part.encode(), "sha256")
        usual = {"host": urlsplit(self.endpoint).netloc, "x-amz-content-sha256": "UNSIGNED-PAYLOAD"}
        self.headers = dict(sorted({**usual, "x-amz-date": self.time, **headers}.items()))
        path, _, query = target.partition("?")
        names, lines = ";".join(self.headers), [f"{name}:{value}" for name, value in self.headers.items()]
        canonical = "\n".join([method, path, query, *lines, "", names, self.headers["x-amz-content-sha256"]])
        self.signature = self.sign("AWS4-HMAC-SHA256", sha256(canonical.encode()))
        credential = f"{environment['AWS_ACCESS_KEY_ID']}/{self.scope}"
        self.headers["authorization"] = (
            f"AWS4-HMAC-SHA256 Credential={credential}, SignedHeaders={names}, Signature={self.signature}"
        )

    def sign(self, kind: str, *lines: str) -> str:
        return hmac.digest(self.key, "\n".join([kind, self.time, self.scope, *lines]).encode(), "sha256").hex()

    def chunk(self, data: bytes) -> bytes:
        """The next signed chunk of the body."""
        self.signature = self.sign("AWS4-HMAC-SHA256-PAYLOAD", self.signature, sha256(b""), sha256(data))
        return f"{len(data):x};chunk-signature={self.signature}\r\n".encode() + data + b"\r\n"

    def send(self, body: bytes | None = None) -> tuple[int, bytes]:
        response, answer = fetch(self.endpoint, self.method, self.headers, body, self.target)
        return response.status, answer


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def md5_tag(data: bytes) -> str:
    return f'"{hashlib.md5(data).hexdigest()}"'


@contextmanager
def fails(status: int, code: str) -> Iterator[None]:
    with pytest.raises(ClientError) as caught:
        yield
    answer = caught.value.response
    assert (answer["ResponseMetadata"]["HTTPStatusCode"], answer["Error"]["Code"]) == (status, code)


@pytest.fixture(scope="session")
def s3(environment: dict[str, str]) -> Any:
    return connect(environment)


@pytest.fixture(scope="session")
def hasty(environment: dict[str, str]) -> Any:
    """A client that neither retries nor adds checksums of its own."""
    return connect(environment, retries={"total_max_attempts": 1}, request_checksum_calculation="when_required")


@pytest.fixture
def bucket(s3: Any, name: str) -> Bucket:
    s3.create_bucket(Bucket=name)
    return Bucket(s3, name)
