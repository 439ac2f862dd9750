"""Writes two joined stamps with every kind of data into /mnt/stored. Only tests/stored/write runs this."""

import json
import os
import signal
from datetime import UTC, datetime, timedelta
from pathlib import Path

from azure.storage.blob import AccessPolicy, ContentSettings
from azure_clients import Account, eventually
from conftest import Stamp
from s3_clients import MIB, Bucket, connect
from stored_survey import CHECK, FILES, TREE, ask, sh, survey
from test_metrics import Nodes

# A voter writes a snapshot of the managers' state after 2,000 entries.
RAFT_ENTRIES = 2100
TERMS = """
wasctl stamp set --balance off --scrub-period 20d
wasctl plan create basic --currency EUR --storage 0,5GiB:0.02 --writes 5 --bytes-in 0.05
wasctl plan set basic --reads 0.4
wasctl group create acme --quota 5TB --warn-quota 4TB
wasctl account set home --plan basic --group acme --quota 10GiB --max-objects 10000
wasctl account create shop --group acme --max-requests 60000
wasctl account set shop --state read-only
wasctl account keys home --rotate
wasctl account keys home --create reader --container files --read-only
wasctl account keys home --create revoked
wasctl account keys home --revoke revoked --yes
wasctl policy create pair --copies 2 --placement ring --code none
"""
CONTAINERS = f"""
rsync -aHAXS tree/ {FILES}/
wasctl snapshot create home/files monday
wasctl container create home/coded --policy pair
wasctl blob put tree/large home/coded/
wasctl container create home/held
wasctl container set home/held --retention 36500d --lock --legal-hold on --yes
wasctl blob put tree/small home/held/ledger
wasctl container create home/nightly
wasctl container set home/nightly --snapshot-every 366d --snapshot-keep 3
"""
ROWS = """
wasctl table create home/people
wasctl table put home/people <<'END'
{"PartitionKey": "uk", "RowKey": "ada", "Name": "Ada é", "Born": 1815, "Wrote": true, "Height": 1.65,
 "Big": "9007199254740993", "Big@odata.type": "Edm.Int64", "Photo": "AP8=", "Photo@odata.type": "Edm.Binary",
 "Seen": "2027-01-31T12:00:00Z", "Seen@odata.type": "Edm.DateTime",
 "Id": "c9da6455-213d-42c9-9a79-3e9149a57833", "Id@odata.type": "Edm.Guid"}
{"PartitionKey": "uk", "RowKey": "gone"}
END
echo '{ "Born":  1912 }' > was/home/tables/people/uk/alan.json
wasctl queue create home/jobs
wasctl queue send home/jobs tried waiting
wasctl queue receive home/jobs --visibility-timeout 1s
"""
JOINED = """
wasctl stamp create west --local --nodes 1 --region us
wasctl account create away --stamp west --group acme
wasctl container create away/files
wasctl blob put tree/deep/er/middling away/files/
wasctl account create closed --stamp west --group acme
wasctl container create closed/files
wasctl blob put tree/small closed/files/
wasctl account delete closed --yes
wasctl policy create pair --stamp west
wasctl account replicate home --to west
"""
# These are only in the partitions' logs.
LATE = f"""
echo changed > {FILES}/small; rm {FILES}/many/7; mv {FILES}/deep/er {FILES}/moved
wasctl snapshot create home/files tuesday
echo late > {FILES}/late
rm was/home/tables/people/uk/gone.json
echo '{{"PartitionKey": "us", "RowKey": "grace", "Born": 1906}}' | wasctl table put home/people
echo late >> was/home/queues/jobs
"""


def write_through_s3(stamp: Stamp) -> None:
    bucket = Bucket(connect(stamp.environment("home")), "objects")
    bucket.create_bucket(ObjectLockEnabledForBucket=True)
    bucket.put_bucket_tagging(Tagging={"TagSet": [{"Key": "owner", "Value": "ann"}]})
    bucket.put("report", b"draft")
    headers = {"ContentType": "text/plain", "CacheControl": "no-cache", "Metadata": {"author": "ann"}}
    bucket.put("report", b"final", Tagging="state=done", ChecksumAlgorithm="SHA256", **headers)
    bucket.put("deleted", b"once")
    bucket.delete_object(Key="deleted")
    bucket.put("odd//../key", b"odd")
    until = datetime(2120, 1, 1, tzinfo=UTC)
    bucket.put("locked", b"kept", ObjectLockMode="COMPLIANCE", ObjectLockRetainUntilDate=until)
    bucket.put("on-hold", b"held", ObjectLockLegalHoldStatus="ON")
    upload = {"Key": "parts", "UploadId": bucket.create_multipart_upload(Key="parts")["UploadId"]}
    parts = [
        {"PartNumber": number, "ETag": bucket.upload_part(PartNumber=number, Body=body, **upload)["ETag"]}
        for number, body in ((1, b"1" * 5 * MIB), (2, b"2"))
    ]
    bucket.complete_multipart_upload(MultipartUpload={"Parts": parts}, **upload)


def write_through_azure(stamp: Stamp) -> None:
    account = Account(stamp.environment("home"))
    container = account.blobs.create_container("azure", metadata={"Team": "red"})
    container.set_container_access_policy({"readers": AccessPolicy(permission="r")}, public_access="blob")
    settings = ContentSettings(content_type="text/csv", content_language="en", cache_control="max-age=5")
    plain = container.upload_blob("plain", b"before", metadata={"Author": "bo"}, content_settings=settings)
    plain.create_snapshot()
    plain.upload_blob(b"after", overwrite=True, tags={"state": "new"})
    blocks = container.get_blob_client("blocks")
    for name in ("one", "two"):
        blocks.stage_block(name, name.encode())
    blocks.commit_block_list(["two", "one"])
    container.upload_blob("appends", b"first ", blob_type="AppendBlob").append_block(b"second")
    pages = container.get_blob_client("pages")
    pages.create_page_blob(MIB)
    pages.upload_page(b"p" * 512, 4096, 512)
    container.upload_blob("leased", b"mine").acquire_lease()
    account.queues.get_queue_client("jobs").set_queue_metadata({"Kind": "work"})


def rearrange(stamp: Stamp) -> None:
    """Leaves coded and replicated extents, and a split table, with checkpoints from before and after the split."""
    for extent in ask(stamp, "extent list"):
        stamp.run(f"extent seal {extent['id']}")
    stamp.run("extent encode --all --code rs-2-1")
    for partition in ask(stamp, "partition list"):
        stamp.run(f"partition checkpoint {partition['id']}")
    stamp.run(f"partition split {ask(stamp, 'partition list --table blob')[0]['id']}")
    write_through_azure(stamp)
    for partition in ask(stamp, "partition list --table blob"):
        stamp.run(f"partition checkpoint {partition['id']}")


def outgrow_the_raft_log(stamp: Stamp) -> None:
    nodes = Nodes(stamp)
    while nodes.series()['wasctl_raft_applied_index{group="stamp"}'] < len(nodes.addresses) * RAFT_ENTRIES:
        sh(stamp, "for n in {1..50}; do wasctl stamp set --repair-delay 2m; done")


def minute(later: int) -> str:
    return (datetime.now(UTC) + timedelta(minutes=later)).strftime("%Y-%m-%dT%H:%MZ")


def test_write() -> None:
    stamp, start = Stamp(Path("/mnt/stored")), minute(0)
    stamp.directory.mkdir()
    sh(stamp, f"({TREE}); wasctl up; {TERMS} wasctl mount was; {CONTAINERS} {ROWS}")
    write_through_s3(stamp)
    rearrange(stamp)
    outgrow_the_raft_log(stamp)
    sh(stamp, JOINED + LATE)

    period = f"--from {start} --to {minute(1)}"
    eventually(lambda: ask(stamp, f"bill home {period}")["closed"])
    reading = {"period": period, "found": survey(stamp, period)}
    (stamp.directory / "survey.json").write_text(json.dumps(reading, indent=1))
    sh(stamp, CHECK)
    stamp.run("umount was")
    assert all(each["checkpoints"] and each["log_bytes"] for each in ask(stamp, "partition list --stamp local"))
    # As in a power cut, so that the next start has journals and logs to replay.
    nodes = [node["pid"] for node in ask(stamp, "node list")]
    for stop in (signal.SIGSTOP, signal.SIGKILL):
        for pid in nodes:
            os.kill(pid, stop)
    stamp.run("down")
