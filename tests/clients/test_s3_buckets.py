"""Buckets, and the listing of their keys."""

import pytest
from s3_clients import Bucket, fails, md5_tag

USUAL = ["a b+c%", "a-b", "a.b/c", "a/b", "a/c/d", "a/c/e", "a0", "b-1/x", "b-2/x", "z", "é/<&>"]
ODD = ["/", "/a", "a", "a/", "a//b", "a/b", "a/b/c", "b/./c", "b/../c", "c\x01\n", "d" * 300, f"{'d' * 300}/e"]


def expected(keys, prefix, delimiter):
    def shown(key):
        found = key.find(delimiter, len(prefix)) if delimiter else -1
        return key if found < 0 else key[: found + len(delimiter)]

    return sorted({shown(key) for key in keys if key.startswith(prefix)}, key=str.encode)


def names(page):
    found = [each["Key"] for each in page.get("Contents", [])] + [
        each["Prefix"] for each in page.get("CommonPrefixes", [])
    ]
    return sorted(found, key=str.encode)


def check_listings(bucket, keys, cases):
    for key in keys:
        bucket.put(key, key.encode())
    for operation in ("list_objects", "list_objects_v2"):
        for prefix, delimiter, size in cases:
            pages = [names(page) for page in bucket.pages(operation, size, Prefix=prefix, Delimiter=delimiter)]
            assert [name for page in pages for name in page] == expected(keys, prefix, delimiter), (
                operation,
                prefix,
                size,
            )
            assert all(len(page) == size for page in pages[:-1])
    assert [bucket.read(key).decode() for key in keys] == keys


def test_a_bucket_is_made_listed_and_deleted_once_it_is_empty(bucket, s3):
    with fails(409, "BucketAlreadyOwnedByYou"):
        bucket.create_bucket()
    with fails(400, "InvalidBucketName"):
        s3.create_bucket(Bucket="Upper_Case")
    assert bucket.name in [each["Name"] for each in s3.list_buckets()["Buckets"]]
    assert (bucket.get_bucket_location()["LocationConstraint"], bucket.get_bucket_versioning().get("Status")) == (
        None,
        None,
    )
    bucket.put("a/b")
    with fails(409, "BucketNotEmpty"):
        bucket.delete_bucket()
    bucket.delete_object(Key="a/b")
    bucket.delete_bucket()
    with fails(404, "404"):
        bucket.head_bucket()
    for call in (bucket.listed, bucket.delete_bucket, lambda: bucket.put("a"), lambda: bucket.delete_object(Key="a")):
        with fails(404, "NoSuchBucket"):
            call()
    bucket.create_bucket()
    bucket.put("a/c")
    assert bucket.listed() == ["a/c"]


@pytest.mark.differs(minio="it ignores the prefix and max-buckets of ListBuckets")
def test_buckets_list_in_pages(s3, name):
    made = [f"{name}-a", f"{name}-b", f"{name}c"]
    for each in made:
        Bucket(s3, each).create_bucket()
    pages = s3.get_paginator("list_buckets").paginate(Prefix=name, PaginationConfig={"PageSize": 2})
    assert [[each["Name"] for each in page["Buckets"]] for page in pages] == [made[:2], made[2:]]


def test_a_buckets_tags(bucket):
    tags = [{"Key": "a", "Value": "b"}]
    bucket.put_bucket_tagging(Tagging={"TagSet": tags})
    assert bucket.get_bucket_tagging()["TagSet"] == tags
    bucket.delete_bucket_tagging()
    with fails(404, "NoSuchTagSet"):
        bucket.get_bucket_tagging()


def test_both_listings_are_in_byte_order_at_any_page_size(bucket):
    cases = [("", "", 4), ("", "/", 1), ("a", "/", 2), ("a/", "/", 1000), ("a/c", "", 1), ("nothing", "/", 1)]
    check_listings(bucket, USUAL, cases)


@pytest.mark.differs(minio="it repeats keys across pages unless the delimiter is a slash")
def test_any_text_can_be_a_delimiter(bucket):
    check_listings(bucket, USUAL, [("", "-", 2), ("a", "/c", 1)])


@pytest.mark.differs(minio="it keeps objects as files, so it refuses these keys, which S3 takes")
def test_keys_that_no_file_could_have_coexist(bucket):
    check_listings(bucket, ODD, [("", "", 1), ("", "/", 2), ("a/", "/", 1), ("a//", "/", 1)])
    bucket.delete_object(Key="a/")
    assert bucket.listed() == sorted(set(ODD) - {"a/"})


def test_what_a_listing_says(bucket):
    for key in ["a", "b/1", "b/2", "c"]:
        bucket.put(key, b"abc")
    page = bucket.list_objects_v2(StartAfter="a", Delimiter="/", FetchOwner=True)
    (found,) = page["Contents"]
    assert (page["KeyCount"], page["IsTruncated"], found["Size"], found["ETag"]) == (2, False, 3, md5_tag(b"abc"))
    assert (
        found["Owner"]["ID"]
        and found["LastModified"].replace(microsecond=0) == bucket.head_object(Key="c")["LastModified"]
    )
    assert names(bucket.list_objects(Marker="b/1")) == ["b/2", "c"]
    nothing = bucket.list_objects_v2(MaxKeys=0)
    assert (names(nothing), nothing["IsTruncated"]) == ([], False)
    with fails(400, "KeyTooLongError"):
        bucket.put("k" * 1025)
