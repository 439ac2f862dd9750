"""What the stamps in tests/stored hold, and a reading of all of it that does not change with time.

An archive has the reading of the version that wrote it. Only add to this file: what a reading lacks is not compared.
"""

import hashlib
import json
import subprocess
from typing import Any

from azure_clients import Account
from conftest import Stamp
from s3_clients import Bucket, connect

FILES = "was/home/blobs/files"
CHECK = "wasctl fsck --stamp local; wasctl fsck --stamp west"
# Makes the directory `tree`, the same each time. Each block of `large` differs, and yet it packs well.
TREE = r"""
mkdir -p tree/deep/er tree/empty tree/many; cd tree
echo small > small; ln small deep/hard; ln -s ../small deep/soft; mkfifo pipe; mknod device c 1 3
: > nothing; echo bytes > $'caf\xe9'
for n in {1..40}; do echo "$n" > "many/$n"; done
printf '%4095s\n' {1..1300} > large
printf '%4095s\n' {1..50} > deep/er/middling
echo start > sparse; truncate -s 20M sparse; echo middle >> sparse; truncate -s 30M sparse
chown 1234:5678 small; chmod 4751 small; chmod 1777 empty
setfattr -n user.note -v kept small; setfattr -n user.binary -v 0x00ff00 deep
setfacl -m u:1234:rw large; setfacl -d -m g:5678:rx deep
find . -exec touch -h -d @1700000000.123456789 {} +; touch -d @-86400 nothing
"""


def sh(stamp: Stamp, script: str) -> str:
    """Runs a script in the stamp's directory, with `wasctl` set to act on it."""
    start = f'umask 022; wasctl() {{ "{stamp.program}" --home "{stamp.directory}/home" "$@"; }}\n'
    command = ["timeout", "120", "bash", "-euo", "pipefail", "-c", start + script]
    ran = subprocess.run(command, cwd=stamp.directory, capture_output=True, text=True, errors="replace", check=False)
    assert ran.returncode == 0, f"{script}: {ran.stdout}{ran.stderr}"
    return ran.stdout


def ask(stamp: Stamp, arguments: str) -> Any:
    return json.loads(stamp.run(f"--json {arguments}"))


def only(record: Any, fields: str) -> dict[str, Any]:
    return {field: record[field] for field in fields.split()}


def digest(content: bytes) -> str:
    return content.decode() if len(content) < 100 else hashlib.sha256(content).hexdigest()


def through_s3(stamp: Stamp) -> dict[str, Any]:
    bucket = Bucket(connect(stamp.environment("home")), "objects")

    def version(entry: Any) -> dict[str, Any]:
        name = {"Key": entry["Key"], "VersionId": entry["VersionId"]}
        found = bucket.get_object(**name, ChecksumMode="ENABLED")
        del found["ResponseMetadata"]
        tags = bucket.get_object_tagging(**name)["TagSet"]
        return {**entry, **found, "Body": digest(found["Body"].read()), "TagSet": tags}

    listing = bucket.list_object_versions()
    return {
        "versions": [version(entry) for entry in listing["Versions"]],
        "markers": listing["DeleteMarkers"],
        "lock": bucket.get_object_lock_configuration()["ObjectLockConfiguration"],
        "tags": bucket.get_bucket_tagging()["TagSet"],
    }


def through_azure(stamp: Stamp) -> dict[str, Any]:
    account = Account(stamp.environment("home"))
    container = account.blobs.get_container_client("azure")

    def blob(entry: Any) -> dict[str, Any]:
        client = container.get_blob_client(entry.name, snapshot=entry.snapshot)
        return {
            **only(entry, "name snapshot blob_type etag size creation_time last_modified metadata tags"),
            **only(entry.content_settings, "content_type content_language cache_control content_md5"),
            "lease": entry.lease.state,
            "content": digest(client.download_blob().readall()),
        }

    access = container.get_container_access_policy()
    policies = {each.id: each.access_policy.permission for each in access["signed_identifiers"]}
    return {
        "blobs": [blob(entry) for entry in container.list_blobs(include=["metadata", "snapshots", "tags"])],
        "blocks": [[block.id, block.size] for block in container.get_blob_client("blocks").get_block_list()[0]],
        "pages": [[page.start, page.end] for page in container.get_blob_client("pages").list_page_ranges()],
        "metadata": container.get_container_properties().metadata,
        "access": [access["public_access"], policies],
        "queue": account.queues.get_queue_client("jobs").get_queue_properties().metadata,
    }


def survey(stamp: Stamp, period: str) -> Any:
    """`period` is the flags for a time that is over, in which the stamp was written."""
    commands = [
        *(f"container show home/{name}" for name in ("files", "objects", "held", "coded")),
        *(f"blob list home/{name}" for name in ("files", "azure", "held", "coded")),
        "blob list home/objects --versions",
        "blob show home/held/ledger",
        "snapshot list home/files",
        "table list home",
        "table query home/people",
        "queue peek home/jobs --count 32",
        "blob list away/files",
        "policy list --stamp local",
        "account keys home --list",
        "account keys home --key reader",
        "account show away",
        "account show shop",
        "group show acme",
        "plan show basic",
        f"usage home {period}",
        f"usage closed {period}",
        f"bill home {period}",
        f"bill --group acme {period}",
        f"audit {period.replace('--from', '--since').replace('--to', '--until')}",
    ]
    found = {command: ask(stamp, command) for command in commands}
    found["home"] = only(ask(stamp, "account show home"), "stamp created replicated_to state groups plan limits")
    found["stamps"] = [only(each, "name region primaries secondaries accounts") for each in ask(stamp, "stamp list")]
    found["settings"] = only(ask(stamp, "stamp show --stamp local"), "name nodes balance scrub_period_seconds")
    found["schedule"] = ask(stamp, "container show home/nightly")["snapshot_schedule"]
    partitions = ask(stamp, "partition list --stamp local")
    found["partitions"] = [only(partition, "id table start end") for partition in partitions]
    found["inodes"] = sh(stamp, f"cd {FILES}; find . -printf '%p %i %n %C@\\n' | LC_ALL=C sort").splitlines()
    found.update(s3=through_s3(stamp), azure=through_azure(stamp))
    return json.loads(json.dumps(found, default=str))
