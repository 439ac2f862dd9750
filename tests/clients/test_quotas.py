"""Quotas, as a mount and the SDKs meet them."""

import io
import json
import subprocess

import pytest
from azure_clients import Account, refused
from s3_clients import MIB, Bucket, connect, fails


class Tenant:
    """An account that may store 64 MiB, in the container `box` and elsewhere."""

    def __init__(self, stamp, name):
        self.stamp, self.name = stamp, name
        stamp.run(f"account create {name} --quota 64MiB --max-objects 1000")
        stamp.run(f"container create {name}/box")
        self.bucket = Bucket(connect(stamp.environment(f"{name} --node node-1")), "box")
        self.azure = Account(stamp.environment(f"{name} --node node-2"))

    def counted(self):
        counts = json.loads(self.stamp.run("--json fsck --quick"))["counted"]
        return next((count["bytes"], count["objects"]) for count in counts if count["account"] == self.name)


@pytest.fixture
def tenant(stamp, name):
    return Tenant(stamp, name)


def run(command, directory):
    words = ["timeout", "120", "env", "LC_ALL=C", *command.split()]
    return subprocess.run(words, cwd=directory, capture_output=True, text=True, check=False)


def test_dd_fails_past_the_quota_and_works_after_a_delete(tenant):
    tenant.stamp.run(f"mount {tenant.name}/box {tenant.name}")
    box = tenant.stamp.directory / tenant.name

    def df():
        return run("df --block-size=1M --output=size,avail,itotal,iused .", box).stdout.split()[-4:]

    assert df() == ["64", "64", "1000", "0"]
    ran = run("dd if=/dev/zero of=big bs=1M count=100", box)
    assert ran.returncode == 1 and "Disk quota exceeded" in ran.stderr, ran.stderr
    size = (box / "big").stat().st_size
    assert 60 * MIB <= size <= 64 * MIB and tenant.counted() == (size, 1)
    assert df() == ["64", str(64 - size // MIB), "1000", "1"]
    (box / "big").unlink()
    ran = run("dd if=/dev/zero of=again bs=1M count=8", box)
    assert ran.returncode == 0, ran.stderr
    assert tenant.counted() == (8 * MIB, 1)


def test_s3_refuses_past_the_quota_and_works_after_a_delete(tenant):
    bucket = tenant.bucket
    # It goes in parts, which do not need their room twice.
    bucket.client.upload_fileobj(io.BytesIO(bytes(40 * MIB)), bucket.name, "big")
    with fails(403, "QuotaExceeded"):
        bucket.copy_object(Key="copy", CopySource="box/big")
    with fails(403, "QuotaExceeded"):
        bucket.put("more", bytes(25 * MIB))
    assert bucket.listed() == ["big"]
    bucket.delete_object(Key="big")
    bucket.put("more", bytes(25 * MIB))
    assert tenant.counted() == (25 * MIB, 1)


def test_azure_refuses_past_the_quota_and_works_after_a_delete(tenant):
    box = tenant.azure.blobs.get_container_client("box")
    table, queue = tenant.azure.tables.create_table("people"), tenant.azure.queues.create_queue("jobs")
    writes = [
        lambda: box.upload_blob("more", b"123"),
        lambda: table.create_entity({"PartitionKey": "p", "RowKey": "r"}),
        lambda: queue.send_message("hello"),
    ]
    box.upload_blob("big", bytes(64 * MIB))
    for write in writes:
        with refused(403, "QuotaExceeded"):
            write()
    box.delete_blob("big")
    for write in writes:
        write()
    assert tenant.counted() == (10, 3)
