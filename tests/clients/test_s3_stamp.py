"""The S3 API beside the rest of a stamp: the mount, Azure, other nodes and accounts, and what is not implemented."""

import base64
import errno
import hashlib
import os
import random
import re
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote, urlsplit
from xml.etree import ElementTree

import pytest
import requests
from azure_clients import eventually, fetch
from botocore.auth import S3SigV4QueryAuth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from botocore.exceptions import ClientError
from s3_clients import Bucket, Signed, connect, fails, md5_tag

DIGITS = b"0123456789"
TREE = {"empty": b"", "a b/é.txt": b"text", "a b/deep/er/file": b"deep", "large": random.Random(2).randbytes(3_000_000)}


@pytest.fixture
def directory(stamp, bucket):
    return stamp.mount / "blobs" / bucket.name


def files_in(directory):
    return {str(path.relative_to(directory)): path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def test_a_tree_from_rsync_is_the_same_through_s3_and_the_reverse(bucket, directory, tmp_path):
    for key, content in TREE.items():
        bucket.put(f"put/{key}", content, Metadata={"origin": "sdk"})
    subprocess.run(["rsync", "-aX", f"{directory}/put/", tmp_path], check=True)
    assert (files_in(tmp_path), os.getxattr(tmp_path / "large", "user.origin")) == (TREE, b"sdk")
    assert int((tmp_path / "large").stat().st_mtime) == bucket.head_object(Key="put/large")["LastModified"].timestamp()

    os.utime(tmp_path / "large", (1e9, 1e9))
    os.setxattr(tmp_path / "large", "user.binary", b"\0\n")
    (tmp_path / "link").symlink_to("large")
    subprocess.run(["rsync", "-aX", f"{tmp_path}/", directory / "synced"], check=True)
    synced = {key.removeprefix("synced/"): bucket.read(key) for key in bucket.listed() if key.startswith("synced/")}
    assert synced == {**TREE, "link": b"large"}
    found = bucket.head_object(Key="synced/large")
    assert (found["LastModified"].timestamp(), found["Metadata"]) == (1e9, {"origin": "sdk"})


def test_s3_and_azure_see_each_others_blobs(stamp, bucket, account):
    container = account.blobs.get_container_client(bucket.name)
    bucket.put("from/s3", ContentType="a/b", Metadata={"by": "s3"}, Tagging="t=1")
    blob = container.get_blob_client("from/s3")
    found = blob.get_blob_properties()
    assert (found.metadata, found.content_settings.content_type, blob.get_blob_tags()) == (
        {"by": "s3"},
        "a/b",
        {"t": "1"},
    )
    container.upload_blob("from/azure", DIGITS, metadata={"By": "azure"})
    found = bucket.get_object(Key="from/azure")
    assert (found["Body"].read(), found["ETag"], found["Metadata"]) == (DIGITS, md5_tag(DIGITS), {"by": "azure"})
    blob.acquire_lease()
    for change in (lambda: bucket.put("from/s3", b"x"), lambda: bucket.delete_object(Key="from/s3")):
        with fails(409, "OperationAborted"):
            change()
    with pytest.raises(OSError) as caught:
        os.open(stamp.mount / "blobs" / bucket.name / "from/s3", os.O_WRONLY | os.O_APPEND)
    assert (caught.value.errno, bucket.read("from/s3")) == (errno.EBUSY, DIGITS)


def test_a_write_on_the_mount_gives_a_new_etag_that_is_no_md5(bucket, directory):
    tags, file = [bucket.put("key")["ETag"]], directory / "key"
    for byte in (b"x", b"y"):
        with file.open("r+b") as opened:
            opened.write(byte)
        os.utime(file, (1e9, 1e9))
        found = bucket.get_object(Key="key", ChecksumMode="ENABLED")
        assert (found["Body"].read(), found.get("ChecksumCRC32")) == (byte + DIGITS[1:], None)
        tags.append(found["ETag"])
    assert len(set(tags)) == 3 and not any(re.fullmatch(r'"[0-9a-f]{32}(-\d+)?"', tag) for tag in tags[1:])


def test_a_put_keeps_the_mode_of_the_file_and_spares_whoever_has_it_open(bucket, directory):
    file = directory / "key"
    file.write_bytes(b"old")
    file.chmod(0o4600)
    with file.open("rb") as opened:
        bucket.put("key")
        assert (opened.read(), file.read_bytes(), file.stat().st_mode & 0o7777) == (b"old", DIGITS, 0o600)


def test_every_key_is_on_the_mount_and_every_name_has_a_key(bucket, directory):
    names = {"a": "a%%file", "a/": "a/%%empty", "a//b": "a/%%empty%%2/b", "a/b": "a/b", "../c": "%%2E%%2E/c"}
    for key in [*names, "l" * 300]:
        bucket.put(key, key.encode())
    found = files_in(directory)
    assert {key: found.pop(name).decode() for key, name in names.items()} == {key: key for key in names}
    assert list(found.values()) == [b"l" * 300]
    (directory / os.fsdecode(b"caf\xe9")).write_bytes(b"latin")
    assert bucket.read("caf%%E9") == b"latin"
    bucket.delete_objects(Delete={"Objects": [{"Key": key} for key in ("a/", "a//b", "a/b")]})
    eventually((directory / "a").is_file)


def test_empty_directories_show_as_prefixes_and_do_not_keep_a_bucket(bucket, directory):
    for path in ("one/inner", "two"):
        (directory / path).mkdir(parents=True)
    bucket.delete_object(Key="two/")
    assert (bucket.listed(), bucket.list_objects_v2(Delimiter="/")["CommonPrefixes"]) == ([], [{"Prefix": "one/"}])
    bucket.delete_bucket()


def test_of_sixteen_writers_through_three_nodes_one_wins(stamp, bucket):
    nodes = [Bucket(connect(environment), bucket.name) for environment in stamp.environments]

    def race(number):
        try:
            return nodes[number % 3].put("new/directory/prize", str(number).encode(), IfNoneMatch="*")["ETag"]
        except ClientError as error:
            return error.response["Error"]["Code"]

    with ThreadPoolExecutor(16) as pool:
        outcomes = sorted(pool.map(race, range(16)))
    assert outcomes == [md5_tag(bucket.read("new/directory/prize")), *["PreconditionFailed"] * 15]


def test_a_bucket_can_be_named_in_the_host(stamp, bucket, environment):
    host = f"{bucket.name}.s3.localhost:{urlsplit(bucket.address).port}"
    assert Signed(environment, "PUT", "/a/b", {"host": host}).send(DIGITS)[0] == 200
    assert b"<Key>a/b</Key>" in Signed(environment, "GET", "/", {"host": host}).send()[1]
    assert bucket.read("a/b") == DIGITS


def test_another_account_has_its_own_buckets_and_copies_only_what_is_public(stamp, bucket):
    stamp.run(f"account create {bucket.name}")
    guest = Bucket(connect(stamp.environment(bucket.name)), bucket.name)
    bucket.put("secret")
    with fails(404, "NoSuchBucket"):
        guest.read("secret")
    guest.create_bucket()
    bucket.put("public", ACL="public-read", Tagging="private=1")
    with fails(403, "AccessDenied"):
        guest.copy_object(Key="copy", CopySource=f"home.{bucket.name}/secret")
    with fails(404, "NoSuchBucket"):
        Bucket(guest.client, f"home.{bucket.name}").put("public", b"defaced")
    with fails(403, "AccessDenied"):
        guest.copy_object(Key="copy", CopySource=f"home.{bucket.name}/public", ExpectedSourceBucketOwner=bucket.name)
    guest.copy_object(Key="copy", CopySource=f"home.{bucket.name}/public", ExpectedSourceBucketOwner="home")
    assert (guest.read("copy"), guest.get_object_tagging(Key="copy")["TagSet"]) == (DIGITS, [])


def test_a_name_with_no_account_never_leads_to_another_than_the_one_that_published_under_it(stamp, bucket):
    stamp.run(f"account create {bucket.name}")
    guest = Bucket(connect(stamp.environment(bucket.name)), bucket.name)
    in_full = Bucket(guest.client, f"{bucket.name}.{bucket.name}")
    rules = {"CORSRules": [{"AllowedOrigins": ["*"], "AllowedMethods": ["GET"]}]}
    bucket.put_bucket_acl(ACL="public-read")
    with fails(409, "BucketAlreadyExists"):
        guest.create_bucket(ACL="public-read")
    guest.create_bucket()
    guest.put("key", b"guest")
    for publish in [
        lambda: guest.put("key", ACL="public-read"),
        lambda: guest.copy_object(Key="copy", CopySource=f"{bucket.name}/key", ACL="public-read"),
        lambda: guest.create_multipart_upload(Key="key", ACL="public-read"),
        lambda: guest.put_object_acl(Key="key", ACL="public-read"),
        lambda: guest.put_bucket_acl(ACL="public-read"),
        lambda: guest.put_bucket_cors(CORSConfiguration=rules),
    ]:
        with fails(409, "BucketAlreadyExists"):
            publish()
    in_full.put_object_acl(Key="key", ACL="public-read")
    in_full.put_bucket_cors(CORSConfiguration=rules)
    assert fetch(f"{in_full.address}/key")[1] == b"guest"
    listing, _ = fetch(bucket.address, headers={"Origin": "https://a.example"})
    assert (listing.status, listing.headers["Access-Control-Allow-Origin"]) == (200, None)
    for withdraw in (lambda: bucket.put_bucket_acl(ACL="private"), bucket.delete_bucket):
        withdraw()
        assert fetch(f"{bucket.address}/key")[0].status == 403
    guest.put_object_acl(Key="key", ACL="public-read")
    assert fetch(f"{bucket.address}/key")[1] == b"guest"


def test_a_renamed_bucket_gives_up_its_name(bucket, directory):
    bucket.put("key", ACL="public-read")
    directory.rename(f"{directory}-new")
    bucket.create_bucket()
    bucket.put("key", b"second", ACL="public-read")
    assert [fetch(f"{bucket.address}{end}/key")[1] for end in ("-new", "")] == [DIGITS, b"second"]


def test_only_azure_opens_all_the_objects_of_a_bucket(stamp, bucket, account):
    container = account.blobs.get_container_client(bucket.name)
    bucket.put("key", Metadata={"note": "for-all"})
    bucket.put("private", ACL="private", Metadata={"note": "for-us"}, ContentType="text/for-us")
    bucket.put_bucket_acl(ACL="public-read")
    assert fetch(f"{container.url}/key")[0].status == 404
    container.set_container_access_policy({}, public_access="blob")
    assert [fetch(bucket.address + path)[0].status for path in ("/key", "/private", "")] == [200, 403, 403]
    container.set_container_access_policy({}, public_access="container")
    _, listing = fetch(f"{container.url}?restype=container&comp=list&include=metadata")
    assert b"for-all" in listing and b"<Name>private</Name>" in listing and b"for-us" not in listing


def test_nothing_can_be_added_to_a_url_of_version_2(stamp, bucket, environment):
    bucket.put("key", Tagging="secret=1")
    signer = Bucket(connect(environment, signature_version="s3"), bucket.name)
    assert fetch(signer.presign("get_object", "key") + "&tagging&tagging")[0].status == 400
    assert fetch(signer.presign("put_object", "key"), "PUT", {"x-amz-meta-more": "\xff"}, b"x")[0].status == 400
    assert bucket.read("key") == DIGITS


def test_a_checksum_in_a_presigned_url_is_checked_unless_it_is_an_sdks_crc_of_nothing(stamp, bucket, environment):
    def put(query, body):
        key = Credentials(environment["AWS_ACCESS_KEY_ID"], environment["AWS_SECRET_ACCESS_KEY"])
        request = AWSRequest("PUT", f"{bucket.address}/key?{query}")
        S3SigV4QueryAuth(key, "s3", environment["AWS_REGION"]).add_auth(request)
        return fetch(request.url, "PUT", body=body)[0].status

    pinned = "x-amz-checksum-sha256=" + quote(base64.b64encode(hashlib.sha256(DIGITS).digest()), safe="")
    assert (put(pinned, b"other"), bucket.listed(), put(pinned, DIGITS)) == (400, [], 200)
    assert put("x-amz-checksum-crc32=AAAAAA%3D%3D&x-amz-sdk-checksum-algorithm=CRC32", b"any") == 200


def test_a_strangers_settings_are_refused_unread(stamp, bucket):
    url = urlsplit(bucket.address)
    with socket.create_connection((url.hostname, url.port)) as connection:
        head = f"PUT {url.path}?acl HTTP/1.1\r\nHost: {url.netloc}\r\nContent-Length: 4000000\r\n\r\n"
        connection.sendall(head.encode())
        assert connection.makefile("rb").readline().split()[1] == b"403"


def test_a_carriage_return_in_a_key_survives_xml(stamp, bucket, environment):
    bucket.put("Icon\r", b"\r\n")
    listing = ElementTree.fromstring(Signed(environment, "GET", f"/{bucket.name}", {}).send()[1])
    assert (listing.findtext("{*}Contents/{*}Key"), bucket.read("Icon\r")) == ("Icon\r", b"\r\n")
    assert bucket.delete_objects(Delete={"Objects": [{"Key": "Icon\r"}]})["Deleted"] == [{"Key": "Icon\r"}]


def test_what_is_not_implemented_is_refused_and_changes_nothing(stamp, bucket, environment):
    bucket.put("key")
    encryption = {"Rules": [{"ApplyServerSideEncryptionByDefault": {"SSEAlgorithm": "AES256"}}]}
    for call in [
        lambda: bucket.put("key", b"x", ServerSideEncryption="AES256"),
        lambda: bucket.put("key", b"x", SSECustomerAlgorithm="AES256", SSECustomerKey="k" * 32),
        lambda: bucket.put("key", b"x", StorageClass="GLACIER"),
        lambda: bucket.put("key", b"x", ACL="public-read-write"),
        lambda: bucket.put("key", b"x", GrantRead="id=other"),
        lambda: bucket.put("key", b"x", WriteOffsetBytes=10),
        lambda: bucket.create_multipart_upload(Key="key", ServerSideEncryption="aws:kms"),
        lambda: bucket.create_bucket(CreateBucketConfiguration={"Tags": [{"Key": "a", "Value": "b"}]}),
        lambda: bucket.put_bucket_policy(Policy="{}"),
        lambda: bucket.put_bucket_encryption(ServerSideEncryptionConfiguration=encryption),
        bucket.get_bucket_lifecycle_configuration,
    ]:
        with fails(501, "NotImplemented"):
            call()
    for method, target in [
        ("PUT", "/key?renameObject="),
        ("DELETE", "/key?novel="),
        ("DELETE", "?novel="),
        ("GET", "?novel="),
    ]:
        assert Signed(environment, method, f"/{bucket.name}{target}", {}).send()[0] == 501
    assert bucket.read("key") == DIGITS


def test_a_bucket_with_a_snapshot_cannot_be_deleted(stamp, s3, bucket):
    stamp.run(f"snapshot create home/{bucket.name} kept")
    with fails(409, "BucketNotEmpty"):
        s3.delete_bucket(Bucket=bucket.name)
    stamp.run(f"snapshot delete home/{bucket.name} kept --yes")
    s3.delete_bucket(Bucket=bucket.name)


def test_a_download_is_resumed_only_in_the_same_version(stamp, bucket):
    url, resume = bucket.presign("get_object", "key"), {"Range": "bytes=7-", "If-Range": bucket.put("key")["ETag"]}
    assert fetch(url, headers=resume)[1] == b"789"
    assert fetch(url, headers={**resume, "Range": "bytes=10-"})[0].status == 416
    for later in (b"another version", b"short"):
        bucket.put("key", later)
        assert fetch(url, headers=resume)[1] == later


def test_a_header_in_utf_8_from_a_form_comes_back_as_it_was_given(stamp, bucket):
    given = {"Content-Disposition": 'attachment; filename="résumé.pdf"'}
    form = bucket.client.generate_presigned_post(bucket.name, "key", dict(given), [given])
    assert requests.post(form["url"], form["fields"], files={"file": b"x"}, timeout=60).status_code == 204
    headers = fetch(bucket.presign("get_object", "key"))[0].headers
    assert headers.get("Content-Disposition", "").encode("latin-1").decode() == given["Content-Disposition"]
