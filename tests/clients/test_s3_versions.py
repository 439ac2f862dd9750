"""Versioning and Object Lock."""

import pytest
from azure_clients import fetch, hours
from botocore.exceptions import ClientError
from s3_clients import Bucket, connect, fails


def set_versioning(bucket, status):
    bucket.put_bucket_versioning(VersioningConfiguration={"Status": status})


def history(bucket, size=1000, **arguments):
    """Key, id and whether it is the latest: of the versions, and of the delete markers."""
    pages = bucket.pages("list_object_versions", size, **arguments)
    return [
        [(each["Key"], each["VersionId"], each["IsLatest"]) for page in pages for each in page.get(kind, [])]
        for kind in ("Versions", "DeleteMarkers")
    ]


@pytest.fixture
def locked(s3, name):
    s3.create_bucket(Bucket=name, ObjectLockEnabledForBucket=True)
    return Bucket(s3, name)


def test_each_write_is_a_version_and_a_delete_only_a_marker(bucket):
    assert "VersionId" not in bucket.put("key", b"zero")
    assert history(bucket) == [[("key", "null", True)], []]
    set_versioning(bucket, "Enabled")
    assert bucket.get_bucket_versioning()["Status"] == "Enabled"
    one, two = (bucket.put("key", body, Metadata={"n": body.decode()})["VersionId"] for body in (b"one", b"two"))
    assert [bucket.read("key", VersionId=each) for each in ("null", one, two)] == [b"zero", b"one", b"two"]
    assert bucket.head_object(Key="key", VersionId=one)["Metadata"] == {"n": "one"}
    assert bucket.get_object(Key="key")["VersionId"] == two

    deleted = bucket.delete_object(Key="key")
    marker = deleted["VersionId"]
    assert (deleted["DeleteMarker"], bucket.listed()) == (True, [])
    assert history(bucket) == [[("key", each, False) for each in (two, one, "null")], [("key", marker, True)]]
    with pytest.raises(ClientError, match="NoSuchKey") as caught:
        bucket.read("key")
    assert caught.value.response["ResponseMetadata"]["HTTPHeaders"]["x-amz-delete-marker"] == "true"
    with fails(405, "MethodNotAllowed"):
        bucket.read("key", VersionId=marker)
    with fails(400, "InvalidArgument"):
        bucket.read("key", VersionId="1")
    with fails(409, "BucketNotEmpty"):
        bucket.delete_bucket()

    assert bucket.delete_object(Key="key", VersionId=marker)["DeleteMarker"]
    assert bucket.delete_object(Key="key", VersionId=two)["VersionId"] == two
    assert bucket.read("key") == b"one"
    with fails(404, "NoSuchVersion"):
        bucket.read("key", VersionId=two)
    bucket.delete_objects(Delete={"Objects": [{"Key": "key", "VersionId": each} for each in (one, two, "null")]})
    bucket.delete_bucket()


def test_while_versioning_is_suspended_a_key_has_one_null_version(bucket):
    bucket.put("key", b"old null")
    set_versioning(bucket, "Enabled")
    kept = bucket.put("key", b"kept")["VersionId"]
    set_versioning(bucket, "Suspended")
    for body in (b"first", b"second"):
        bucket.put("key", body)
    assert history(bucket, 1) == [[("key", "null", True), ("key", kept, False)], []]
    assert bucket.read("key", VersionId="null") == b"second"
    (deleted,) = bucket.delete_objects(Delete={"Objects": [{"Key": "key"}]})["Deleted"]
    assert deleted == {"Key": "key", "DeleteMarker": True, "DeleteMarkerVersionId": "null"}
    assert history(bucket, 1) == [[("key", kept, False)], [("key", "null", True)]]


def test_versions_list_in_pages_also_while_they_are_deleted(bucket):
    set_versioning(bucket, "Enabled")
    for key in ("a", "a", "a", "b/c", "b/c", "b0", "é/d"):
        bucket.put(key)
    for key in ("b/c", "never"):
        bucket.delete_object(Key=key)
    whole = history(bucket)
    assert [key for key, *_ in whole[0]] == ["a", "a", "a", "b/c", "b/c", "b0", "é/d"]
    assert all(history(bucket, size) == whole for size in (1, 2, 4))
    assert history(bucket, 1, Prefix="b/") == [whole[0][3:5], whole[1][:1]]
    pages = bucket.pages("list_object_versions", 2, Delimiter="/")
    assert [each["Prefix"] for page in pages for each in page.get("CommonPrefixes", [])] == ["b/", "é/"]
    for page in bucket.client.get_paginator("list_object_versions").paginate(Bucket=bucket.name, MaxKeys=2):
        for each in page.get("Versions", []) + page.get("DeleteMarkers", []):
            bucket.delete_object(Key=each["Key"], VersionId=each["VersionId"])
    bucket.delete_bucket()


def test_copies_tags_and_uploads_go_by_version(bucket):
    set_versioning(bucket, "Enabled")
    old, new = (bucket.put("key", body, ACL="private")["VersionId"] for body in (b"old", b"new"))
    tags = [{"Key": "a", "Value": "b"}]
    assert bucket.put_object_tagging(Key="key", VersionId=old, Tagging={"TagSet": tags})["VersionId"] == old
    assert [bucket.get_object_tagging(Key="key", VersionId=each)["TagSet"] for each in (old, new)] == [tags, []]
    source = {"Bucket": bucket.name, "Key": "key"}
    restored = bucket.copy_object(Key="key", CopySource={**source, "VersionId": old})
    assert (restored["CopySourceVersionId"], bucket.read("key")) == (old, b"old")
    restated = bucket.copy_object(Key="key", CopySource=source, MetadataDirective="REPLACE", Metadata={"a": "b"})
    assert bucket.head_object(Key="key", VersionId=restored["VersionId"])["Metadata"] == {}

    upload = {"Key": "key", "UploadId": bucket.create_multipart_upload(Key="key")["UploadId"]}
    part = bucket.upload_part_copy(**upload, PartNumber=1, CopySource={**source, "VersionId": new})["CopyPartResult"]
    done = bucket.complete_multipart_upload(**upload, MultipartUpload={"Parts": [{"PartNumber": 1, "ETag": part["ETag"]}]})
    made = [each["VersionId"] for each in (done, restated, restored)]
    assert ([each for _, each, _ in history(bucket)[0]], bucket.read("key")) == ([*made, new, old], b"new")


def test_strangers_get_no_earlier_version(stamp, bucket):
    set_versioning(bucket, "Enabled")
    old, new = (bucket.put("key", ACL="public-read")["VersionId"] for _ in range(2))
    assert [fetch(f"{bucket.address}/key?versionId={each}")[0].status for each in (old, new)] == [403, 200]


def test_object_lock_needs_versioning_and_keeps_it_on(bucket):
    rule = {"DefaultRetention": {"Mode": "GOVERNANCE", "Years": 2}}
    configuration = {"ObjectLockEnabled": "Enabled", "Rule": rule}
    with fails(404, "ObjectLockConfigurationNotFoundError"):
        bucket.get_object_lock_configuration()
    with fails(400, "InvalidRequest"):
        bucket.put("key", ObjectLockLegalHoldStatus="ON")
    with fails(409, "InvalidBucketState"):
        bucket.put_object_lock_configuration(ObjectLockConfiguration=configuration)
    set_versioning(bucket, "Enabled")
    bucket.put_object_lock_configuration(ObjectLockConfiguration=configuration)
    assert bucket.get_object_lock_configuration()["ObjectLockConfiguration"] == configuration
    with fails(409, "InvalidBucketState"):
        set_versioning(bucket, "Suspended")
    bucket.put("key")
    retention = bucket.get_object_retention(Key="key")["Retention"]
    assert (retention["Mode"], hours(730 * 24) < retention["RetainUntilDate"] < hours(732 * 24)) == ("GOVERNANCE", True)
    bucket.put_object_retention(Key="key", Retention=retention)


@pytest.mark.parametrize("mode", ["GOVERNANCE", "COMPLIANCE"])
def test_a_retention_is_only_extended_unless_it_is_governance_and_bypassed(locked, mode):
    until, later = hours(2), hours(3)
    which = {"Key": "key", "VersionId": locked.put("key", ObjectLockMode=mode, ObjectLockRetainUntilDate=until)["VersionId"]}
    locked.put("key", b"newer")
    locked.delete_object(Key="key")
    found = locked.head_object(**which)
    assert (found["ObjectLockMode"], found["ObjectLockRetainUntilDate"]) == (mode, until)
    locked.put_object_retention(**which, Retention={"Mode": mode, "RetainUntilDate": later})
    with fails(400, "InvalidArgument"):
        locked.put("other", ObjectLockMode=mode, ObjectLockRetainUntilDate=hours(-1))
    assert locked.delete_objects(Delete={"Objects": [which]})["Errors"][0]["Code"] == "AccessDenied"
    for call in [
        lambda **more: locked.put_object_retention(**which, Retention={"Mode": mode, "RetainUntilDate": until}, **more),
        lambda **more: locked.delete_object(**which, **more),
    ]:
        with fails(403, "AccessDenied"):
            call()
        if mode == "GOVERNANCE":
            call(BypassGovernanceRetention=True)
        else:
            with fails(403, "AccessDenied"):
                call(BypassGovernanceRetention=True)
    assert len(history(locked)[0]) == (1 if mode == "GOVERNANCE" else 2)


def test_a_legal_hold_passes_through_an_upload_but_not_to_a_copy(locked):
    upload = {"Key": "key"}
    upload["UploadId"] = locked.create_multipart_upload(Key="key", ObjectLockLegalHoldStatus="ON")["UploadId"]
    parts = [{"PartNumber": 1, "ETag": locked.upload_part(**upload, PartNumber=1, Body=b"held")["ETag"]}]
    which = {"Key": "key"}
    which["VersionId"] = locked.complete_multipart_upload(**upload, MultipartUpload={"Parts": parts})["VersionId"]
    locked.copy_object(Key="copy", CopySource={"Bucket": locked.name, **which})
    assert [locked.get_object_legal_hold(Key=key)["LegalHold"]["Status"] for key in ("key", "copy")] == ["ON", "OFF"]
    with fails(403, "AccessDenied"):
        locked.delete_object(**which, BypassGovernanceRetention=True)
    locked.put_object_legal_hold(**which, LegalHold={"Status": "OFF"})
    locked.delete_object(**which)


def test_a_url_for_a_put_lifts_no_hold(stamp, locked, environment):
    locked.put("key", ObjectLockLegalHoldStatus="ON")
    url = Bucket(connect(environment, signature_version="s3"), locked.name).presign("put_object", "key")
    assert fetch(f"{url}&legal-hold", "PUT", body=b"<LegalHold><Status>OFF</Status></LegalHold>")[0].status == 403
    assert locked.head_object(Key="key")["ObjectLockLegalHoldStatus"] == "ON"
