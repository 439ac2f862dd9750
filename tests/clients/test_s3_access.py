"""Signatures, presigned URLs, forms, public objects and CORS."""

import pytest
import requests
from azure_clients import fetch
from s3_clients import MIB, Bucket, connect, fails, md5_tag

DIGITS = b"0123456789"
NO_ACLS = pytest.mark.differs(minio="it has no ACLs")
SITE = "https://app.example"


def status(url, method="GET", headers=None, body=None):
    return fetch(url, method, headers, body)[0].status


def test_a_wrong_key_or_none_gets_nothing(bucket, environment):
    bucket.put("key")
    for wrong, code in [
        ("AWS_SECRET_ACCESS_KEY", "SignatureDoesNotMatch"),
        ("AWS_ACCESS_KEY_ID", "InvalidAccessKeyId"),
    ]:
        with fails(403, code):
            Bucket(connect({**environment, wrong: "wrong"}), bucket.name).read("key")
    for method, path in [
        ("GET", ""),
        ("GET", "/key"),
        ("GET", "/missing"),
        ("PUT", "/key"),
        ("DELETE", "/key"),
        ("GET", "?acl"),
    ]:
        assert status(bucket.address + path, method) == 403
    assert status(environment["AWS_ENDPOINT_URL"] + "/") == 403
    assert bucket.read("key") == DIGITS


@pytest.mark.parametrize("version", ["s3v4", "s3"])
def test_a_presigned_url_does_one_thing_for_a_while(bucket, environment, version):
    signer, key = Bucket(connect(environment, signature_version=version), bucket.name), "a b/é+"
    assert status(signer.presign("put_object", key), "PUT", body=DIGITS) == 200
    url = signer.presign("get_object", key, ResponseContentDisposition="attachment")
    response, body = fetch(url)
    assert (body, response.headers["Content-Disposition"]) == (DIGITS, "attachment")
    assert [status(url, "DELETE"), status(url.replace("a%20b", "other"))] == [403, 403]
    assert status(signer.presign("get_object", key, seconds=-60)) in (400, 403)


@pytest.mark.differs(minio="it takes x-amz- headers that are not signed, though SigV4 has them all signed")
def test_a_url_for_a_put_cannot_be_made_a_copy(bucket):
    bucket.put("secret")
    assert status(bucket.presign("put_object", "mine"), "PUT", {"x-amz-copy-source": f"{bucket.name}/secret"}) == 403
    assert bucket.listed() == ["secret"]


def post(form, content=DIGITS, **changed):
    files = {"file": ("photo.jpg", content)}
    return requests.post(form["url"], {**form["fields"], **changed}, files=files, allow_redirects=False, timeout=90)


@pytest.mark.parametrize("version", ["s3v4", "s3"])
def test_a_form_stores_what_its_policy_allows(bucket, environment, version):
    fields = {"Content-Type": "image/jpeg", "x-amz-meta-by": "form", "success_action_status": "201"}
    conditions = [*({name: value} for name, value in fields.items()), ["content-length-range", 2, MIB]]
    client = connect(environment, signature_version=version)
    form = client.generate_presigned_post(bucket.name, "in/${filename}", fields, conditions)
    for changed in [{"key": "out/side"}, {"Content-Type": "text/html"}, {"x-amz-meta-more": "1"}]:
        assert post(form, **changed).status_code == 403
    assert post(form, **{"signature" if version == "s3" else "x-amz-signature": "00"}).status_code == 403
    assert "EntityTooSmall" in post(form, b"1").text and "EntityTooLarge" in post(form, bytes(MIB + 1)).text
    assert post(client.generate_presigned_post(bucket.name, "late", ExpiresIn=-60)).status_code == 403
    assert bucket.listed() == []
    answer = post(form, bytes(MIB))
    assert (answer.status_code, "<Key>in/photo.jpg</Key>" in answer.text) == (201, True)
    found = bucket.head_object(Key="in/photo.jpg")
    assert (found["ETag"], found["ContentType"], found["Metadata"]) == (
        md5_tag(bytes(MIB)),
        "image/jpeg",
        {"by": "form"},
    )


def test_a_form_whose_fields_do_not_end_is_refused(bucket, s3):
    assert post(s3.generate_presigned_post(bucket.name, "key"), **{"x-ignore-it": "x" * 2 * MIB}).status_code in (
        400,
        403,
    )
    assert bucket.listed() == []


@NO_ACLS
def test_a_form_can_publish_and_redirect(bucket, s3):
    fields = {"acl": "public-read", "success_action_redirect": f"{SITE}/done"}
    answer = post(s3.generate_presigned_post(bucket.name, "key", fields, [{name: fields[name]} for name in fields]))
    assert (answer.status_code, answer.headers["Location"].split("&etag")[0]) == (
        303,
        f"{SITE}/done?bucket={bucket.name}&key=key",
    )
    assert fetch(f"{bucket.address}/key")[1] == DIGITS


@NO_ACLS
def test_strangers_read_a_public_object_and_nothing_else(bucket):
    bucket.put("public", ACL="public-read")
    bucket.put("private")
    assert fetch(f"{bucket.address}/public")[1] == DIGITS
    assert [status(bucket.address + path) for path in ("/private", "/missing", "", "/public?tagging")] == [403] * 4
    assert status(f"{bucket.address}/public?response-content-type=text/html") == 400
    bucket.copy_object(Key="copy", CopySource=f"{bucket.name}/public")
    acl = bucket.get_object_acl(Key="public")
    bucket.put_object_acl(Key="private", AccessControlPolicy={"Grants": acl["Grants"], "Owner": acl["Owner"]})
    bucket.put_object_acl(Key="public", ACL="private")
    assert [status(f"{bucket.address}/{key}") for key in ("private", "public", "copy")] == [200, 403, 403]


@NO_ACLS
def test_strangers_list_a_public_bucket_but_read_only_its_public_objects(bucket):
    bucket.put("key")
    bucket.put("public", ACL="public-read")
    bucket.put_bucket_acl(ACL="public-read")
    assert [grant["Permission"] for grant in bucket.get_bucket_acl()["Grants"]] == ["FULL_CONTROL", "READ"]
    assert [grant["Permission"] for grant in bucket.get_object_acl(Key="key")["Grants"]] == ["FULL_CONTROL"]
    assert [status(bucket.address + path) for path in ("", "/public", "/missing", "/key")] == [200, 200, 404, 403]
    assert [status(f"{bucket.address}/public", method) for method in ("PUT", "DELETE")] == [403, 403]
    bucket.put_bucket_acl(ACL="private")
    assert [status(bucket.address + path) for path in ("", "/public")] == [403, 200]


@pytest.mark.differs(minio="it has one CORS setting for the whole server")
def test_cors(bucket):
    rule = {
        "AllowedOrigins": ["https://*.example"],
        "AllowedMethods": ["GET", "PUT"],
        "AllowedHeaders": ["x-amz-*"],
        "ExposeHeaders": ["ETag"],
        "MaxAgeSeconds": 60,
    }
    bucket.put_bucket_cors(CORSConfiguration={"CORSRules": [rule]})
    assert bucket.get_bucket_cors()["CORSRules"] == [rule]

    def preflight(url, origin=SITE, method="PUT", headers="X-Amz-Date"):
        asked = {"Origin": origin, "Access-Control-Request-Method": method, "Access-Control-Request-Headers": headers}
        return fetch(url, "OPTIONS", asked)[0]

    url = bucket.presign("put_object", "key")
    for allowed in (preflight(url), preflight(f"{bucket.address}/key")):
        granted = [allowed.headers[f"Access-Control-{name}"] for name in ("Allow-Origin", "Allow-Headers", "Max-Age")]
        assert (allowed.status, granted) == (200, [SITE, "X-Amz-Date", "60"])
    for other in [{"origin": "https://app.invalid"}, {"method": "DELETE"}, {"headers": "x-amz-date, cookie"}]:
        assert preflight(url, **other).status == 403
    assert fetch(url, "PUT", {"Origin": SITE}, DIGITS)[0].headers["Access-Control-Expose-Headers"] == "ETag"
    assert "Access-Control-Allow-Origin" not in fetch(url, "PUT", {"Origin": "null"}, DIGITS)[0].headers
    assert status(f"{bucket.address}/key", headers={"Origin": SITE}) == 403
    bucket.delete_bucket_cors()
    assert preflight(url).status == 403
    with fails(404, "NoSuchCORSConfiguration"):
        bucket.get_bucket_cors()
