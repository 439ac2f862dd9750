"""Named keys, suspended accounts and rates, as boto3 meets them."""

import time
from typing import Any

import pytest
import requests
from azure_clients import fetch
from botocore.exceptions import ClientError
from conftest import Stamp
from s3_clients import Bucket, connect, fails


def client_of(stamp: Stamp, arguments: str) -> Any:
    return connect(stamp.environment(arguments), retries={"total_max_attempts": 1})


def test_a_key_of_one_bucket_reaches_no_other_and_nor_does_what_it_signs(stamp: Stamp, bucket: Bucket) -> None:
    bucket.put("secret")
    name = f"{bucket.name}-own"
    stamp.run(f"account keys home --create {name} --container {name}")
    client = client_of(stamp, f"home --key {name}")
    own, other = Bucket(client, name), Bucket(client, bucket.name)
    own.create_bucket()
    own.put("a")
    own.copy_object(Key="b", CopySource=f"home.{name}/a")
    upload = own.create_multipart_upload(Key="c")["UploadId"]
    for call in [
        client.list_buckets,
        other.list_objects_v2,
        lambda: other.read("secret"),
        lambda: other.put("new"),
        lambda: other.get_object_tagging(Key="secret"),
        lambda: client.get_object(Bucket=f"home.{bucket.name}", Key="secret"),
        lambda: own.copy_object(Key="c", CopySource=f"{bucket.name}/secret"),
        lambda: own.upload_part_copy(Key="c", UploadId=upload, PartNumber=1, CopySource=f"{bucket.name}/secret"),
    ]:
        with fails(403, "AccessDenied"):
            call()
    assert fetch(other.presign("get_object", "secret"))[0].status == 403
    assert fetch(own.presign("get_object", "a"))[0].status == 200
    stamp.run(f"account keys home --revoke {name} --yes")
    assert fetch(own.presign("get_object", "a"))[0].status == 403


def test_a_key_of_one_bucket_reaches_only_its_contents(stamp: Stamp, bucket: Bucket) -> None:
    stamp.run(f"account keys home --create {bucket.name} --container {bucket.name}")
    own = Bucket(client_of(stamp, f"home --key {bucket.name}"), bucket.name)
    own.put("a", ACL="private")
    cors = {"CORSRules": [{"AllowedOrigins": ["*"], "AllowedMethods": ["GET"]}]}
    for call in [
        own.delete_bucket,
        own.delete_bucket_cors,
        lambda: own.create_bucket(ACL="public-read"),
        lambda: own.create_bucket(ObjectLockEnabledForBucket=True),
        lambda: own.put_bucket_acl(ACL="public-read"),
        lambda: own.put_bucket_cors(CORSConfiguration=cors),
        lambda: own.put_bucket_versioning(VersioningConfiguration={"Status": "Suspended"}),
        lambda: own.put_object_lock_configuration(ObjectLockConfiguration={"ObjectLockEnabled": "Enabled"}),
        lambda: own.put("b", ACL="public-read"),
        lambda: own.put_object_acl(Key="a", ACL="public-read"),
        lambda: own.copy_object(Key="b", CopySource=f"{bucket.name}/a", ACL="public-read"),
        lambda: own.create_multipart_upload(Key="b", ACL="public-read"),
        lambda: own.delete_object(Key="a", BypassGovernanceRetention=True),
    ]:
        with fails(403, "AccessDenied"):
            call()
    public = {"acl": "public-read"}
    form = own.client.generate_presigned_post(bucket.name, "b", dict(public), [public])
    assert "only the contents" in requests.post(form["url"], form["fields"], files={"file": b"x"}, timeout=60).text
    with fails(409, "BucketAlreadyOwnedByYou"):
        own.create_bucket()
    assert (bucket.listed(), fetch(f"{bucket.address}/a")[0].status) == (["a"], 403)


def test_a_key_of_one_bucket_places_a_legal_hold_but_lifts_none(stamp: Stamp, bucket: Bucket) -> None:
    bucket.put_bucket_versioning(VersioningConfiguration={"Status": "Enabled"})
    bucket.put_object_lock_configuration(ObjectLockConfiguration={"ObjectLockEnabled": "Enabled"})
    stamp.run(f"account keys home --create {bucket.name} --container {bucket.name}")
    own = Bucket(client_of(stamp, f"home --key {bucket.name}"), bucket.name)
    own.put("a")
    own.put_object_legal_hold(Key="a", LegalHold={"Status": "ON"})
    with fails(403, "AccessDenied"):
        own.put_object_legal_hold(Key="a", LegalHold={"Status": "OFF"})
    assert own.get_object_legal_hold(Key="a")["LegalHold"] == {"Status": "ON"}
    bucket.put_object_legal_hold(Key="a", LegalHold={"Status": "OFF"})
    assert own.get_object_legal_hold(Key="a")["LegalHold"] == {"Status": "OFF"}


def test_a_read_only_key_changes_nothing_by_a_call_a_url_or_a_form(stamp: Stamp, bucket: Bucket) -> None:
    bucket.put("a")
    stamp.run(f"account keys home --create {bucket.name} --read-only")
    reader = Bucket(client_of(stamp, f"home --key {bucket.name}"), bucket.name)
    assert (reader.read("a"), reader.listed()) == (b"0123456789", ["a"])
    for call in [
        lambda: reader.put("b"),
        lambda: reader.delete_objects(Delete={"Objects": [{"Key": "a"}]}),
        lambda: reader.put_bucket_acl(ACL="public-read"),
        lambda: reader.create_multipart_upload(Key="b"),
    ]:
        with fails(403, "AccessDenied"):
            call()
    with fails(501, "NotImplemented"):
        reader.get_bucket_policy()
    assert fetch(reader.presign("put_object", "b"), "PUT", body=b"x")[0].status == 403
    form = reader.client.generate_presigned_post(bucket.name, "b")
    assert requests.post(form["url"], form["fields"], files={"file": b"x"}, timeout=60).status_code == 403
    assert bucket.listed() == ["a"]


def test_an_account_over_a_rate_is_told_to_slow_down_and_a_suspended_one_is_closed(stamp: Stamp, name: str) -> None:
    stamp.run(f"account create {name}")
    bucket = Bucket(client_of(stamp, name), name)
    bucket.create_bucket()
    bucket.put("a", bytes(12_000), ACL="public-read")
    stamp.run(f"account set {name} --max-requests 6 --max-bytes-out 60kB")
    began = time.monotonic()
    assert bucket.read("a") == bytes(12_000)
    assert time.monotonic() - began > 1, "only ten seconds' worth of a body goes at once"
    with pytest.raises(ClientError, match="SlowDown.*6 requests a minute") as caught:
        for _ in range(100):
            bucket.listed()
    assert int(caught.value.response["ResponseMetadata"]["HTTPHeaders"]["retry-after"]) > 0

    stamp.run(f"account set {name} --max-requests none --state suspended")
    with fails(403, "AllAccessDisabled"):
        bucket.read("a")
    assert fetch(f"{bucket.address}/a")[0].status == 403
    with fails(403, "AllAccessDisabled"):
        client_of(stamp, "home").copy_object(Bucket="files", Key=name, CopySource=f"{name}.{name}/a")
