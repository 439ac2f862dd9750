"""Uploads in parts."""

import base64
import hashlib
import io
import random
import zlib

import pytest
from boto3.s3.transfer import TransferConfig
from s3_clients import MIB, fails, md5_tag

FIRST, LAST = random.Random(1).randbytes(5 * MIB), b"the rest"


class Upload:
    def __init__(self, bucket, key="key", **arguments):
        self.bucket, self.key = bucket, key
        self.id = bucket.create_multipart_upload(Key=key, **arguments)["UploadId"]

    def __getattr__(self, operation):
        return lambda **arguments: getattr(self.bucket, operation)(Key=self.key, UploadId=self.id, **arguments)

    def part(self, number, body, **arguments):
        answer = self.upload_part(PartNumber=number, Body=body, **arguments)
        sums = {name: value for name, value in answer.items() if name.startswith("Checksum") and arguments}
        return {"PartNumber": number, "ETag": answer["ETag"], **sums}

    def complete(self, *parts, **arguments):
        return self.complete_multipart_upload(MultipartUpload={"Parts": list(parts)}, **arguments)


def tag_of(*parts):
    return f'"{hashlib.md5(b"".join(hashlib.md5(part).digest() for part in parts)).hexdigest()}-{len(parts)}"'


def test_parts_become_one_object_with_the_etag_that_clients_work_out(bucket):
    bucket.put("key", b"old")
    upload = Upload(bucket, Metadata={"a": "b"}, ContentType="a/b", Tagging="t=1")
    upload.part(7, b"replaced")
    last, first = upload.part(7, LAST), upload.part(2, FIRST)
    upload.part(9, b"left out")
    pages = bucket.pages("list_parts", 2, Key="key", UploadId=upload.id)
    assert [[(part["PartNumber"], part["Size"]) for part in page["Parts"]] for page in pages] == [
        [(2, 5 * MIB), (7, 8)],
        [(9, 8)],
    ]
    assert (first["ETag"], bucket.read("key")) == (md5_tag(FIRST), b"old")
    assert upload.complete(first, last)["ETag"] == tag_of(FIRST, LAST)
    found = bucket.get_object(Key="key")
    assert (found["ETag"], found["Metadata"], found["ContentType"], found["TagCount"]) == (
        tag_of(FIRST, LAST),
        {"a": "b"},
        "a/b",
        1,
    )
    assert found["Body"].read() == FIRST + LAST
    second = bucket.get_object(Key="key", PartNumber=2)
    assert (second["Body"].read(), second["PartsCount"]) == (LAST, 2)
    assert upload.id not in [each["UploadId"] for each in bucket.list_multipart_uploads().get("Uploads", [])]


@pytest.mark.differs(minio="it takes a repeated request for a new one")
def test_completing_again_gives_the_same_answer(bucket):
    upload = Upload(bucket)
    part = upload.part(1, LAST)
    assert [upload.complete(part, IfNoneMatch="*")["ETag"] for _ in range(2)] == [tag_of(LAST)] * 2
    with fails(404, "NoSuchUpload"):
        upload.complete(part, {**part, "PartNumber": 2})


def test_a_bad_list_of_parts_leaves_the_upload_as_it_is(bucket):
    bucket.put("key", b"old")
    upload = Upload(bucket)
    one, two = upload.part(1, b"one"), upload.part(2, b"two")
    for parts, code in [
        ([two, one], "InvalidPartOrder"),
        ([one, two], "EntityTooSmall"),
        ([{**one, "PartNumber": 3}], "InvalidPart"),
        ([{**one, "ETag": two["ETag"]}], "InvalidPart"),
    ]:
        with fails(400, code):
            upload.complete(*parts)
    with fails(412, "PreconditionFailed"):
        upload.complete(one, IfNoneMatch="*")
    with fails(400, "InvalidArgument"):
        upload.part(10_001, b"")
    assert bucket.read("key") == b"old"
    upload.complete(two)
    assert bucket.read("key") == b"two"


def test_an_aborted_upload_is_gone(bucket):
    upload = Upload(bucket, "deep/key")
    part = upload.part(1, LAST)
    assert "CommonPrefixes" not in bucket.list_objects_v2(Delimiter="/")
    upload.abort_multipart_upload()
    for call in (upload.list_parts, lambda: upload.part(1, LAST), lambda: upload.complete(part)):
        with fails(404, "NoSuchUpload"):
            call()


@pytest.mark.differs(minio="it ignores the delimiter of ListMultipartUploads")
def test_uploads_list_by_key_and_then_by_age(bucket):
    uploads = [(key, Upload(bucket, key).id) for key in ["a", "b/1", "b/1", "b/2", "c"]]
    for size in (1, 2, 9):
        pages = bucket.pages("list_multipart_uploads", size)
        assert [(each["Key"], each["UploadId"]) for page in pages for each in page["Uploads"]] == uploads
        pages = bucket.pages("list_multipart_uploads", size, Delimiter="/")
        names = [
            each.get("Key") or each["Prefix"]
            for page in pages
            for each in page.get("Uploads", []) + page.get("CommonPrefixes", [])
        ]
        assert sorted(names) == ["a", "b/", "c"]
    assert len(bucket.list_multipart_uploads(Prefix="b/")["Uploads"]) == 3
    bucket.delete_bucket()


def test_a_part_can_be_a_copy_of_a_range(bucket):
    bucket.put("source")
    upload, source = Upload(bucket), f"{bucket.name}/source"
    with fails(400, "InvalidArgument"):
        upload.upload_part_copy(PartNumber=1, CopySource=source, CopySourceRange="bytes=5-10")
    tag = upload.upload_part_copy(PartNumber=1, CopySource=source, CopySourceRange="bytes=2-4")["CopyPartResult"][
        "ETag"
    ]
    upload.complete({"PartNumber": 1, "ETag": tag})
    assert (tag, bucket.read("key")) == (md5_tag(b"234"), b"234")


def test_the_crc_of_the_whole_follows_from_those_of_the_parts(bucket, hasty):
    upload = Upload(bucket, ChecksumAlgorithm="CRC32", ChecksumType="FULL_OBJECT")
    parts = [upload.part(number, body, ChecksumAlgorithm="CRC32") for number, body in [(1, FIRST), (2, LAST)]]
    whole = base64.b64encode(zlib.crc32(FIRST + LAST).to_bytes(4)).decode()
    with pytest.raises(hasty.exceptions.ClientError, match=r"BadDigest|ChecksumMismatch"):
        wrong = {"ChecksumCRC32": "AAAAAA==", "ChecksumType": "FULL_OBJECT", "MultipartUpload": {"Parts": parts}}
        hasty.complete_multipart_upload(Bucket=bucket.name, Key="key", UploadId=upload.id, **wrong)
    assert upload.complete(*parts, ChecksumCRC32=whole, ChecksumType="FULL_OBJECT")["ChecksumCRC32"] == whole
    assert bucket.head_object(Key="key", ChecksumMode="ENABLED")["ChecksumCRC32"] == whole


def test_a_composite_checksum_is_that_of_the_parts_checksums(bucket):
    upload = Upload(bucket, ChecksumAlgorithm="SHA256")
    upload.complete(upload.part(1, LAST, ChecksumAlgorithm="SHA256"))
    expected = base64.b64encode(hashlib.sha256(hashlib.sha256(LAST).digest()).digest()).decode()
    assert bucket.head_object(Key="key", ChecksumMode="ENABLED")["ChecksumSHA256"] == f"{expected}-1"


def test_managed_transfers(bucket, s3):
    config, back = TransferConfig(multipart_threshold=5 * MIB, multipart_chunksize=5 * MIB), io.BytesIO()
    s3.upload_fileobj(io.BytesIO(FIRST + LAST), bucket.name, "key", Config=config)
    s3.copy({"Bucket": bucket.name, "Key": "key"}, bucket.name, "copy", Config=config)
    s3.download_fileobj(bucket.name, "copy", back, Config=config)
    assert back.getvalue() == FIRST + LAST
    assert bucket.head_object(Key="copy")["ETag"] == tag_of(FIRST, LAST)
