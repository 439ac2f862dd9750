"""Metrics, alert rules and health, as Prometheus and a load balancer meet them. The tests share a stamp, in order."""

import json
import re
import subprocess
import tomllib
from collections.abc import Iterator
from pathlib import Path

import pytest
import requests
from azure_clients import eventually
from conftest import Stamp

ROOT = Path(__file__).parents[2]
RULES = ROOT / "packaging/prometheus"


class Nodes:
    """The nodes of the stamp `local`, reached only by what `wasctl metrics config` prints."""

    def __init__(self, stamp: Stamp) -> None:
        self.stamp = stamp
        (job,) = json.loads(stamp.run("--json metrics config --stamp local"))["scrape_configs"]
        self.key = job["authorization"]["credentials"]
        self.addresses = {target["labels"]["node"]: target["targets"][0] for target in job["static_configs"]}

    def get(self, node: str, path: str, key: str | None = None) -> requests.Response:
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        return requests.get(f"http://{self.addresses[node]}{path}", headers=headers, timeout=20)

    def scrape(self, node: str) -> str:
        response = self.get(node, "/metrics", self.key)
        assert response.status_code == 200
        return response.text

    def series(self) -> dict[str, float]:
        """Each added up over the nodes."""
        sums: dict[str, float] = {}
        for node in self.addresses:
            for name, value in re.findall(r"^(\w.*) (\S+)$", self.scrape(node), re.MULTILINE):
                sums[name] = sums.get(name, 0) + float(value)
        return sums

    def stop(self, node: str) -> None:
        self.stamp.run(f"node stop {node} --force --stamp local")
        del self.addresses[node]


@pytest.fixture(scope="module")
def nodes(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Nodes]:
    stamp = Stamp(tmp_path_factory.mktemp("stamp"))
    try:
        stamp.run("up")
        yield Nodes(stamp)
    finally:
        stamp.run("down --force")


def promtool(*arguments: str | Path, text: str = "") -> None:
    ran = subprocess.run(["promtool", *arguments], input=text, capture_output=True, text=True, check=False)
    assert ran.returncode == 0, ran.stdout + ran.stderr


def test_only_the_metrics_key_reads_metrics_and_it_does_nothing_else(nodes: Nodes, tmp_path: Path) -> None:
    profile = (nodes.stamp.directory / "home/stamps/local.toml").read_text()
    keys = tomllib.loads(profile)
    for key in [None, "wrong", nodes.key[:-1], keys["admin_key"], keys["accounts"]["home"]]:
        refusal = nodes.get("node-1", "/metrics", key)
        assert (refusal.status_code, "wasctl_" in refusal.text) == (401, False)

    config = nodes.stamp.run("metrics config")
    assert nodes.key in config
    assert keys["admin_key"] not in config
    (tmp_path / "prometheus.yml").write_text(config)
    promtool("check", "config", tmp_path / "prometheus.yml")

    other = Stamp(tmp_path)
    (tmp_path / "home/stamps").mkdir(parents=True)
    (tmp_path / "home/stamps/local.toml").touch(0o600)
    (tmp_path / "home/stamps/local.toml").write_text(profile.replace(keys["admin_key"], nodes.key))
    with pytest.raises(AssertionError, match="refuses this admin key"):
        other.run("node list")


def test_a_put_and_a_get_are_counted_in_every_layer(nodes: Nodes) -> None:
    size = 600_000
    (nodes.stamp.directory / "file").write_bytes(b"x" * size)
    before = nodes.series()
    nodes.stamp.run("blob put file home/files/file")
    nodes.stamp.run("blob get home/files/file copy")
    after = nodes.series()

    def rise(pattern: str) -> float:
        return sum(value - before.get(name, 0) for name, value in after.items() if re.fullmatch(pattern, name))

    assert rise('wasctl_received_bytes_total{door="native"}') == size
    assert rise('wasctl_sent_bytes_total{door="native"}') == size
    assert rise('wasctl_requests_total{door="native",outcome="done"}') >= 2
    assert rise('wasctl_request_duration_seconds_count{door="native",class="write"}') >= 1
    assert rise('wasctl_partition_request_duration_seconds_count{table="blob"}') >= 2
    assert size <= rise('wasctl_stream_bytes_total{operation="append"}') < 2 * size
    assert 3 * size <= rise('wasctl_disk_bytes_total{.*,operation="append"}') < 4 * size
    assert rise('wasctl_raft_commit_duration_seconds_count{group="stamp"}') >= 1
    assert after['wasctl_raft_is_voter{group="stamp"}'] == 3


def test_promtool_accepts_the_metrics_and_the_rules_and_they_agree(nodes: Nodes) -> None:
    nodes.stamp.run("account set home --quota 610KB --warn-quota 500KB")
    nodes.stamp.run("stamp create west --local --nodes 1")
    nodes.stamp.run("account replicate home --to west --no-wait")
    late = ["wasctl_limit_used_ratio", "wasctl_shipping_lag_seconds", "wasctl_stamp_health"]
    eventually(lambda: set(late) <= {name.split("{")[0] for name in nodes.series()})
    scrapes = [nodes.scrape(node) for node in nodes.addresses]
    for scrape in scrapes:
        promtool("check", "metrics", text=scrape)
    promtool("check", "rules", RULES / "alerts.yml")
    promtool("test", "rules", RULES / "alerts_test.yml")

    rules, served = nodes.stamp.run("metrics rules"), "".join(scrapes)
    assert rules == (RULES / "alerts.yml").read_text()
    selectors = re.findall(r"\b((?:wasctl|process)_\w+)(?:\{(.*?)\})?", rules[rules.index("groups:") :])
    assert len(selectors) > 20
    for name, labels in selectors:
        lines = re.findall(rf"^{name}[{{ ].*", served, re.MULTILINE)
        assert lines, f"no node has {name}"
        for label, values in re.findall(r'(\w+)=~?"(.*?)"', labels):
            for value in values.split("|") if label != "job" else []:
                assert any(f'{label}="{value}"' in line for line in lines), f"{name} has no {label} {value}"

    manual = (ROOT / "docs/monitoring.md").read_text()
    assert not {name for name in re.findall(r"^# TYPE (\w+)", served, re.MULTILINE) if f"`{name}`" not in manual}


def test_health_needs_no_key_and_a_node_without_a_majority_is_alive_but_not_ready(nodes: Nodes) -> None:
    def health(path: str) -> tuple[int, str]:
        response = nodes.get("node-1", f"/health/{path}")
        return response.status_code, response.text

    assert (health("alive"), health("ready")) == ((200, "alive\n"), (200, "ready\n"))
    nodes.stop("node-3")
    eventually(lambda: nodes.series().get('wasctl_stamp_node_up{name="node-3"}') == 0)
    assert health("ready") == (200, "ready\n")
    nodes.stop("node-2")
    eventually(lambda: health("ready") == (503, "not ready\n"))
    assert health("alive") == (200, "alive\n")
