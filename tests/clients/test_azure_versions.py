"""Versions, immutability policies and legal holds."""

import pytest
from azure.storage.blob import (
    BlobClient,
    BlobSasPermissions,
    ImmutabilityPolicy,
    generate_blob_sas,
)
from azure_clients import hours, refused

BY_POLICY, BY_HOLD = (409, "BlobImmutableDueToPolicy"), (409, "BlobImmutableDueToLegalHold")


@pytest.fixture
def configure(stamp, container):
    return lambda flags: stamp.run(f"container set home/{container.container_name} {flags}")


def test_an_unlocked_policy_can_be_changed_and_a_locked_one_only_extended(stamp, container, blob):
    until, sooner, later = hours(2), hours(1), hours(3)
    etag = blob.get_blob_properties().etag
    answer = blob.set_immutability_policy(ImmutabilityPolicy(expiry_time=until, policy_mode="Unlocked"))
    assert (answer["immutability_policy_until_date"], blob.get_blob_properties().etag) == (until, etag)
    for call in [
        blob.delete_blob,
        lambda: blob.upload_blob(b"x", overwrite=True),
        lambda: blob.set_blob_metadata({"a": "b"}),
        container.delete_container,
    ]:
        with refused(*BY_POLICY):
            call()
    blob.set_immutability_policy(ImmutabilityPolicy(expiry_time=sooner))
    blob.delete_immutability_policy()
    blob.upload_blob(b"x", overwrite=True, immutability_policy=ImmutabilityPolicy(expiry_time=until, policy_mode="Locked"))
    for expiry, mode in [(sooner, "Locked"), (later, "Unlocked")]:
        with refused(*BY_POLICY):
            blob.set_immutability_policy(ImmutabilityPolicy(expiry_time=expiry, policy_mode=mode))
    with refused(409, "ImmutabilityPolicyDeleteOnLockedPolicy"):
        blob.delete_immutability_policy()
    with refused(409, "ContainerImmutabilityPolicyLocked"):
        container.delete_container()
    with refused(400, "InvalidHeaderValue"):
        blob.set_immutability_policy(ImmutabilityPolicy(expiry_time=hours(-1), policy_mode="Locked"))
    blob.set_immutability_policy(ImmutabilityPolicy(expiry_time=later, policy_mode="Locked"))
    (listed,) = container.list_blobs(include=["immutabilitypolicy"])
    for policy in (listed.immutability_policy, blob.get_blob_properties().immutability_policy):
        assert (policy.expiry_time, policy.policy_mode) == (later, "locked")


def test_a_legal_hold_stops_every_door_until_it_is_lifted(stamp, container, blob):
    copy = container.get_blob_client("copy")
    copy.start_copy_from_url(blob.url, legal_hold=True)
    assert {each.name: each.has_legal_hold for each in container.list_blobs(include=["legalhold"])}["copy"]
    with refused(*BY_HOLD):
        copy.delete_blob()
    with pytest.raises(PermissionError):
        (stamp.mount / "blobs" / container.container_name / "copy").unlink()
    assert copy.set_legal_hold(False)["legal_hold"] is False
    copy.delete_blob()


def test_a_containers_hold_and_retention_cover_what_it_has_and_gets(configure, container, blob):
    for on, off, refusal, fact in [
        ("--legal-hold on", "--legal-hold off", BY_HOLD, "has_legal_hold"),
        ("--retention 1h", "--retention none", BY_POLICY, "has_immutability_policy"),
    ]:
        configure(on)
        assert container.get_container_properties()[fact]
        added = container.upload_blob("added", b"new")
        for call in (blob.delete_blob, added.delete_blob):
            with refused(*refusal):
                call()
        with refused(*((409, "ContainerHasLegalHold") if refusal == BY_HOLD else refusal)):
            container.delete_container()
        configure(off)
        added.delete_blob()
    container.delete_container()


def test_writes_and_metadata_make_versions(configure, container):
    configure("--versioning on")
    blob = container.get_blob_client("blob")
    ids = [blob.upload_blob(body, overwrite=True)["version_id"] for body in (b"one", b"two")]
    ids.append(blob.set_blob_metadata({"a": "b"})["version_id"])
    taken = blob.create_snapshot()["snapshot"]
    listed = list(container.list_blobs(include=["versions", "snapshots"], results_per_page=1))
    assert [(each.version_id, each.snapshot, each.is_current_version) for each in listed] == [
        (ids[0], None, None),
        (ids[1], None, None),
        (None, taken, None),
        (ids[2], None, True),
    ]
    assert [blob.download_blob(version_id=each).readall() for each in ids] == [b"one", b"two", b"two"]
    assert [blob.get_blob_properties(version_id=each).metadata for each in ids] == [{}, {}, {"a": "b"}]
    with refused(403, "OperationNotAllowedOnRootBlob"):
        blob.delete_blob(version_id=ids[2])
    blob.delete_blob(delete_snapshots="include")
    blob.set_legal_hold(True, version_id=ids[0])
    with refused(*BY_HOLD):
        blob.delete_blob(version_id=ids[0])
    blob.delete_blob(version_id=ids[2])
    assert (blob.exists(), [each.version_id for each in container.list_blobs(include=["versions"])]) == (False, ids[:2])
    blob.start_copy_from_url(f"{blob.url}?versionid={ids[0]}")
    assert (blob.download_blob().readall(), blob.get_blob_properties().has_legal_hold) == (b"one", None)


def test_a_lease_is_no_way_past_a_hold_and_stays_with_the_key_when_versions_are_kept(stamp, configure, container, blob):
    path = stamp.mount / "blobs" / container.container_name / "blob"
    blob.set_legal_hold(True)
    lease = blob.acquire_lease()
    for call in (lambda: blob.delete_blob(lease=lease), lambda: blob.upload_blob(b"x", overwrite=True, lease=lease)):
        with refused(*BY_HOLD):
            call()
    configure("--versioning on")
    held = blob.get_blob_properties().version_id
    for call in (path.unlink, lambda: path.write_bytes(b"x"), lambda: path.chmod(0)):
        with pytest.raises(OSError):
            call()
    with refused(412, "LeaseIdMissing"):
        blob.upload_blob(b"x", overwrite=True)
    blob.upload_blob(b"new", overwrite=True, lease=lease)
    listed = list(container.list_blobs(include=["versions", "legalhold"]))
    assert [(each.lease.state, each.has_legal_hold) for each in listed] == [("available", True), ("leased", None)]
    assert blob.download_blob(version_id=held).readall() == b"0123456789"
    blob.set_legal_hold(False, version_id=held)
    blob.delete_blob(version_id=held)
    lease.release()


def test_a_sas_needs_its_own_letters_for_versions_and_holds(configure, account, container, blob):
    def signed(version=None, **letters):
        names = (account.name, container.container_name, "blob")
        permission = BlobSasPermissions(**letters)
        sas = generate_blob_sas(*names, account_key=account.key, permission=permission, expiry=hours(1), version_id=version)
        return BlobClient.from_blob_url(blob.url, credential=sas)

    configure("--versioning on")
    old = blob.get_blob_properties().version_id
    new = blob.upload_blob(b"new", overwrite=True)["version_id"]
    writer = signed(write=True, delete=True)
    for call in [
        lambda: writer.delete_blob(version_id=old),
        lambda: writer.set_legal_hold(True),
        lambda: writer.upload_blob(b"x", overwrite=True, legal_hold=True),
    ]:
        with refused(403, "AuthorizationPermissionMismatch"):
            call()
    assert signed(old, read=True).download_blob(version_id=old).readall() == b"0123456789"
    with refused(403, "AuthenticationFailed"):
        signed(old, read=True).download_blob(version_id=new)
    signed(delete_previous_version=True).delete_blob(version_id=old)
