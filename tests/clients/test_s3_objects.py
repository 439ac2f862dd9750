"""Objects: their bytes, headers, conditions, checksums and copies."""

import base64
import hashlib
import random
import socket
import zlib
from datetime import UTC, datetime
from urllib.parse import urlsplit

import pytest
from azure_clients import hours
from s3_clients import MIB, Bucket, Signed, fails, md5_tag, sha256

DIGITS = b"0123456789"
# The check values of the CRC catalogue, which are of the digits from 1 to 9.
CHECK = b"123456789"
CHECKSUMS = {
    "CRC32": bytes.fromhex("cbf43926"),
    "CRC32C": bytes.fromhex("e3069283"),
    "CRC64NVME": bytes.fromhex("ae8b14860a799888"),
    "SHA1": hashlib.sha1(CHECK).digest(),
    "SHA256": hashlib.sha256(CHECK).digest(),
}


def encoded(digest):
    return base64.b64encode(digest).decode()


@pytest.mark.parametrize("size", [0, 1, (256 << 10) + 1, 2 * MIB, 4 * MIB + 1])
def test_an_object_comes_back_with_its_md5_for_an_etag(bucket, size):
    body = random.Random(size).randbytes(size)
    assert bucket.put("a/b", body)["ETag"] == md5_tag(body)
    found = bucket.get_object(Key="a/b")
    assert (found["ETag"], found["ContentLength"], found["Body"].read() == body) == (md5_tag(body), size, True)
    if size > 1:
        assert bucket.read("a/b", Range=f"bytes=1-{size - 2}") == body[1:-1]


def test_headers_and_metadata_are_kept(bucket):
    given = {
        "CacheControl": "max-age=1",
        "ContentDisposition": 'attachment; filename="a b"',
        "ContentEncoding": "gzip",
        "ContentLanguage": "de",
        "ContentType": "text/plain; charset=UTF-8",
        "Metadata": {"one": "1", "with-hyphen": "a, b"},
    }
    bucket.put("key", Expires=datetime(2040, 1, 2, tzinfo=UTC), **given)
    for found in (bucket.head_object(Key="key"), bucket.get_object(Key="key")):
        assert {name: found[name] for name in given} == given
        assert found["ExpiresString"] == "Mon, 02 Jan 2040 00:00:00 GMT"
        assert hours(-1) < found["LastModified"] < hours(1)
    assert bucket.get_object(Key="key", ResponseContentType="a/b")["ContentType"] == "a/b"
    bucket.put("key")
    found = bucket.head_object(Key="key")
    assert (found["Metadata"], found["ContentType"]) == ({}, "binary/octet-stream")
    with fails(400, "MetadataTooLarge"):
        bucket.put("key", Metadata={"long": "x" * 2100})


def test_ranges(bucket):
    bucket.put("key")
    for wanted, content, told in [
        ("2-4", b"234", "2-4"),
        ("7-", b"789", "7-9"),
        ("-2", b"89", "8-9"),
        ("8-99", b"89", "8-9"),
    ]:
        found = bucket.get_object(Key="key", Range=f"bytes={wanted}")
        assert (found["Body"].read(), found["ContentRange"]) == (content, f"bytes {told}/10")
        assert found["ResponseMetadata"]["HTTPStatusCode"] == 206
    found = bucket.head_object(Key="key", Range="bytes=2-4")
    assert (found["ContentLength"], found["ResponseMetadata"]["HTTPStatusCode"]) == (3, 206)
    with fails(416, "InvalidRange"):
        bucket.read("key", Range="bytes=10-")


def test_conditional_reads(bucket):
    tag = bucket.put("key")["ETag"]
    modified = bucket.head_object(Key="key")["LastModified"]
    for holds in [
        {"IfMatch": tag},
        {"IfNoneMatch": '"other"'},
        {"IfModifiedSince": hours(-1)},
        {"IfUnmodifiedSince": modified},
    ]:
        assert bucket.read("key", **holds) == DIGITS
    for unchanged in [{"IfNoneMatch": tag}, {"IfModifiedSince": modified}]:
        with fails(304, "304"):
            bucket.read("key", **unchanged)
    for changed in [{"IfMatch": '"other"'}, {"IfUnmodifiedSince": hours(-1)}]:
        with fails(412, "PreconditionFailed"):
            bucket.read("key", **changed)


def test_a_tag_overrules_the_time_that_goes_with_it(bucket):
    tag = bucket.put("key")["ETag"]
    assert bucket.read("key", IfMatch=tag, IfUnmodifiedSince=hours(-1)) == DIGITS
    with fails(304, "304"):
        bucket.read("key", IfNoneMatch=tag, IfModifiedSince=hours(-1))


@pytest.mark.differs(minio="it stores the object, though no ETag can match")
def test_a_put_cannot_match_an_object_that_is_missing(bucket):
    with fails(404, "NoSuchKey"):
        bucket.put("key", IfMatch=md5_tag(DIGITS))


def test_conditional_writes(bucket):
    tag = bucket.put("key", IfNoneMatch="*")["ETag"]
    for condition in [{"IfNoneMatch": "*"}, {"IfMatch": '"other"'}]:
        with fails(412, "PreconditionFailed"):
            bucket.put("key", b"lost", **condition)
    assert bucket.read("key") == DIGITS
    bucket.put("key", b"new", IfMatch=tag)
    assert bucket.read("key") == b"new"


@pytest.mark.differs(minio="it ignores If-Match on a delete")
def test_a_conditional_delete(bucket):
    tag = bucket.put("key")["ETag"]
    with fails(412, "PreconditionFailed"):
        bucket.delete_object(Key="key", IfMatch='"other"')
    bucket.delete_object(Key="key", IfMatch=tag)
    assert bucket.listed() == []


def test_deletes(bucket):
    for key in ["a", " kept ", "b/c", "b/d & <e>", "kept"]:
        bucket.put(key)
    for _ in range(2):
        assert bucket.delete_object(Key="a")["ResponseMetadata"]["HTTPStatusCode"] == 204
    with fails(404, "NoSuchKey"):
        bucket.read("a")
    gone = [" kept ", "b/c", "b/d & <e>", "never"]
    answer = bucket.delete_objects(Delete={"Objects": [{"Key": key} for key in gone]})
    assert sorted(each["Key"] for each in answer["Deleted"]) == gone
    assert (bucket.listed(), bucket.list_objects_v2(Delimiter="/").get("CommonPrefixes")) == (["kept"], None)
    assert "Deleted" not in bucket.delete_objects(Delete={"Objects": [{"Key": "kept"}], "Quiet": True})
    assert bucket.listed() == []


@pytest.mark.parametrize("algorithm", CHECKSUMS)
def test_each_checksum_is_checked_and_kept(bucket, hasty, algorithm):
    field, right, once = f"Checksum{algorithm}", encoded(CHECKSUMS[algorithm]), Bucket(hasty, bucket.name)
    with pytest.raises(hasty.exceptions.ClientError, match=r"BadDigest|ChecksumMismatch"):
        once.put("key", b"other", **{field: right})
    assert bucket.listed() == []
    assert once.put("key", CHECK, **{field: right})[field] == right
    assert once.head_object(Key="key", ChecksumMode="ENABLED")[field] == right
    described = once.get_object_attributes(Key="key", ObjectAttributes=["Checksum", "ObjectSize"])
    assert (described["Checksum"][field], described["ObjectSize"]) == (right, 9)


def test_a_wrong_md5_or_payload_hash_stores_nothing(bucket, hasty, environment):
    bucket.put("key")
    once = Bucket(hasty, bucket.name)
    for body in (b"small", bytes(3 * MIB)):
        with fails(400, "BadDigest"):
            once.put("key", body, ContentMD5=encoded(hashlib.md5(b"other").digest()))
    with fails(400, "InvalidDigest"):
        once.put("key", ContentMD5="short")
    status, answer = Signed(environment, "PUT", f"/{bucket.name}/key", {"x-amz-content-sha256": sha256(b"a")}).send(
        b"b"
    )
    assert (status, b"XAmzContentSHA256Mismatch" in answer) == (400, True)
    assert bucket.read("key") == DIGITS


@pytest.mark.differs(minio="it asks for the Content-MD5 of a list to delete, but does not check it")
def test_a_damaged_list_deletes_nothing(bucket, environment):
    bucket.put("key")
    wrong = Signed(environment, "POST", f"/{bucket.name}?delete=", {"content-md5": encoded(bytes(16))})
    assert wrong.send(b"<Delete><Object><Key>key</Key></Object></Delete>")[0] == 400
    assert bucket.read("key") == DIGITS


def chunked(environment, bucket, kind, length, **more):
    headers = {
        "x-amz-content-sha256": kind,
        "x-amz-decoded-content-length": str(length),
        "content-encoding": "aws-chunked",
    }
    return Signed(environment, "PUT", f"/{bucket.name}/key", {**headers, **more})


def test_signed_chunks(bucket, environment):
    pieces = [bytes(64 << 10), b"end", b""]

    def send(damage):
        request = chunked(environment, bucket, "STREAMING-AWS4-HMAC-SHA256-PAYLOAD", (64 << 10) + 3)
        return request.send(b"".join(damage([request.chunk(piece) for piece in pieces])))[0]

    assert send(lambda chunks: [chunk.replace(b"end", b"END") for chunk in chunks]) == 403
    assert send(lambda chunks: chunks[:1]) == 400
    assert bucket.listed() == []
    assert send(lambda chunks: chunks) == 200
    found = bucket.get_object(Key="key")
    assert (found["Body"].read(), found.get("ContentEncoding")) == (b"".join(pieces), None)


def test_unsigned_chunks_with_a_trailer(bucket, environment):
    body = random.Random(1).randbytes(MIB)
    right = encoded(zlib.crc32(body).to_bytes(4))

    def send(trailer):
        kind, more = "STREAMING-UNSIGNED-PAYLOAD-TRAILER", {"x-amz-trailer": "x-amz-checksum-crc32"}
        request = chunked(environment, bucket, kind, len(body), **more)
        return request.send(f"{len(body):x}\r\n".encode() + body + f"\r\n0\r\n{trailer}\r\n".encode())[0]

    assert [send(trailer) for trailer in ("x-amz-checksum-crc32:AAAAAA==\r\n", "")] == [400, 400]
    assert bucket.listed() == []
    assert send(f"x-amz-checksum-crc32:{right}\r\n") == 200
    found = bucket.get_object(Key="key", ChecksumMode="ENABLED")
    assert (found["Body"].read() == body, found["ChecksumCRC32"]) == (True, right)


def test_an_upload_that_is_cut_off_stores_nothing(bucket):
    bucket.put("key")
    url = urlsplit(bucket.presign("put_object", "key"))
    with socket.create_connection((url.hostname, url.port)) as connection:
        head = f"PUT {url.path}?{url.query} HTTP/1.1\r\nHost: {url.netloc}\r\nContent-Length: {4 * MIB}\r\n\r\n"
        connection.sendall(head.encode() + bytes(3 * MIB))
        connection.shutdown(socket.SHUT_WR)
        assert not connection.recv(12).endswith(b"200")
    assert bucket.read("key") == DIGITS


def test_tags(bucket):
    bucket.put("key", Tagging="b=1%2B1&a=x+y")

    def tags():
        return {tag["Key"]: tag["Value"] for tag in bucket.get_object_tagging(Key="key")["TagSet"]}

    before = bucket.get_object(Key="key")
    assert (tags(), before["TagCount"]) == ({"a": "x y", "b": "1+1"}, 2)
    bucket.put_object_tagging(Key="key", Tagging={"TagSet": [{"Key": "c", "Value": ""}]})
    with fails(400, "InvalidTag"):
        bucket.put_object_tagging(Key="key", Tagging={"TagSet": [{"Key": "d", "Value": "1"}] * 2})
    assert (tags(), bucket.head_object(Key="key")["ETag"]) == ({"c": ""}, before["ETag"])
    bucket.delete_object_tagging(Key="key")
    assert tags() == {}


def test_a_copy_has_its_sources_metadata_unless_told_otherwise(bucket, s3):
    body, source = random.Random(3).randbytes(300 << 10), {"Bucket": bucket.name, "Key": "a b+c/é"}
    bucket.put(source["Key"], body, Metadata={"from": "source"}, ContentType="a/b", Tagging="t=1")
    other = Bucket(s3, f"{bucket.name}-other")
    other.create_bucket()
    assert other.copy_object(Key="same", CopySource=source)["CopyObjectResult"]["ETag"] == md5_tag(body)
    new = {"MetadataDirective": "REPLACE", "Metadata": {"from": "copy"}, "TaggingDirective": "REPLACE"}
    other.copy_object(Key="new", CopySource=source, ContentType="c/d", **new)
    bucket.delete_object(Key=source["Key"])
    for key, expected in [("same", ({"from": "source"}, "a/b", 1)), ("new", ({"from": "copy"}, "c/d", None))]:
        found = other.get_object(Key=key)
        assert (found["Metadata"], found["ContentType"], found.get("TagCount")) == expected
        assert found["Body"].read() == body


def test_a_copy_onto_itself_changes_only_metadata(bucket):
    tag, source = bucket.put("key", CHECK)["ETag"], f"{bucket.name}/key"
    with fails(400, "InvalidRequest"):
        bucket.copy_object(Key="key", CopySource=source)
    bucket.copy_object(Key="key", CopySource=source, MetadataDirective="REPLACE", Metadata={"a": "b"})
    found = bucket.get_object(Key="key")
    assert (found["ETag"], found["Metadata"], found["Body"].read()) == (tag, {"a": "b"}, CHECK)


@pytest.mark.differs(minio="it ignores the checksum algorithm of a copy")
def test_a_copy_can_get_another_checksum(bucket):
    bucket.put("key", CHECK)
    for key in ("copy", "key"):
        bucket.copy_object(Key=key, CopySource=f"{bucket.name}/key", ChecksumAlgorithm="SHA1")
        assert bucket.head_object(Key=key, ChecksumMode="ENABLED")["ChecksumSHA1"] == encoded(CHECKSUMS["SHA1"])


def test_a_copy_that_cannot_be_made_changes_nothing(bucket):
    tag, source = bucket.put("key")["ETag"], f"{bucket.name}/key"
    for unmet in [
        {"CopySourceIfMatch": '"other"'},
        {"CopySourceIfNoneMatch": tag},
        {"CopySourceIfUnmodifiedSince": hours(-1)},
    ]:
        with fails(412, "PreconditionFailed"):
            bucket.copy_object(Key="copy", CopySource=source, **unmet)
    with fails(404, "NoSuchKey"):
        bucket.copy_object(Key="copy", CopySource=f"{source}-missing")
    with fails(404, "NoSuchBucket"):
        bucket.copy_object(Key="copy", CopySource="no-such-bucket/key")
    assert bucket.listed() == ["key"]
