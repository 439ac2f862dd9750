"""`wasctl console`, in Chromium. The tests share a stamp, in order. SCREENSHOTS names a directory for pictures."""

import html
import json
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlencode, urljoin, urlsplit

import pytest
import requests
from azure_clients import eventually
from conftest import Stamp
from selenium import webdriver
from selenium.webdriver.common.by import By

HOSTILE = "<img src=x onerror=alert(1)> it's \"$(touch pwned)\" &amp; <b>"
FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --disable-dev-shm-usage --no-proxy-server --window-size=1400,1100"""


class Console:
    """One that has been told to start a script as its browser, and a Chromium that opens what that was given."""

    def __init__(
        self, stamp: Stamp, furnished: Future[None], process: subprocess.Popen[str], browser: webdriver.Chrome
    ) -> None:
        assert process.stdout
        self.stamp, self.furnished, self.process, self.browser = stamp, furnished, process, browser
        self.link: str = process.stdout.readline().strip()

    def open(self, page: str, **query: str) -> str:
        """Yields the text. A page that loaded itself again would take its elements from under the test."""
        self.browser.get(urljoin(self.link, f"{page}?{urlencode({**query, 'paused': 'yes'})}"))
        return self.texts("main")[0]

    def texts(self, selector: str) -> list[str]:
        script = "return [...document.querySelectorAll(arguments[0])].map(element => element.innerText)"
        return self.browser.execute_script(script, selector)

    def click(self, text: str) -> str:
        self.browser.find_element(By.LINK_TEXT, text).click()
        return self.texts("main")[0]

    def picture(self, name: str) -> None:
        if directory := os.environ.get("SCREENSHOTS"):
            assert self.browser.save_screenshot(f"{directory}/{name}.png")

    def paste(self, command: str) -> str:
        """Runs a command from a page in a shell."""
        path = f"{self.stamp.program.parent}:{os.environ['PATH']}"
        environment, directory = {**os.environ, "PATH": path}, self.stamp.directory
        shell = ["bash", "-c", command]
        ran = subprocess.run(shell, cwd=directory, env=environment, capture_output=True, text=True, check=False)
        assert ran.returncode == 0, f"{command}: {ran.stderr}"
        return ran.stdout


def chromium(profile: Path) -> webdriver.Chrome:
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    assert program and driver, "install chromium and chromium-driver"
    options = webdriver.ChromeOptions()
    options.binary_location = program
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    # It looks up no name, and takes one for loopback, as a site that rebinds its own would have it.
    names = "--host-resolver-rules=MAP rebound.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    sandbox = ["--no-sandbox"] if os.geteuid() == 0 else []
    for flag in [*FLAGS.split(), names, f"--user-data-dir={profile}", *sandbox]:
        options.add_argument(flag)
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


def furnish(stamp: Stamp) -> None:
    """Traffic, a job and a bill. Charts and prices take seconds to follow, which pass while Chromium starts."""
    (stamp.directory / "file").write_bytes(b"x" * (3 << 20))
    stamp.run("blob put file home/files/file")
    stamp.run("gc")
    stamp.run("plan create gold --currency EUR --writes 1000")
    stamp.run("group create staff")
    stamp.run("account set home --plan gold --group staff --quota 1GiB")
    stamp.run("container create home/billed")


@pytest.fixture(scope="module")
def console(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Console]:
    stamp = Stamp(tmp_path_factory.mktemp("stamp"))
    opener = stamp.directory / "opener"
    opener.write_text('#!/bin/sh\nprintf %s "$*" > opened.new && mv opened.new opened\n')
    opener.chmod(0o755)
    try:
        stamp.run("up")
        command = [str(stamp.program), "--home", str(stamp.directory / "home"), "console"]
        environment = {**os.environ, "BROWSER": str(opener), "TMPDIR": str(stamp.directory)}
        out = subprocess.PIPE
        with subprocess.Popen(command, cwd=stamp.directory, env=environment, stdout=out, stderr=out, text=True) as run:
            try:
                with ThreadPoolExecutor() as meanwhile:
                    furnished = meanwhile.submit(furnish, stamp)
                    with chromium(tmp_path_factory.mktemp("chromium")) as browser:
                        yield Console(stamp, furnished, run, browser)
            finally:
                run.terminate()
        assert run.returncode == 0
    finally:
        stamp.run("down --force")


def test_a_link_logs_in_one_browser_and_strangers_see_nothing(console: Console) -> None:
    def refused(url: str, status: int, **cookies: str) -> bool:
        response = requests.get(url, cookies=cookies, timeout=20)
        return response.status_code == status and "node-1" not in response.text

    overview = urljoin(console.link, "overview")
    assert "Log in" in console.open("overview")
    assert refused(urljoin(overview, "/"), 403)
    assert refused(console.link[:-1], 403)
    assert refused(overview, 403, **{"wasctl-console": console.link.split("=")[1]})

    opened = console.stamp.directory / "opened"
    eventually(opened.exists)
    lead_in = Path(opened.read_text())
    assert lead_in.stat().st_mode & 0o777 == 0o600
    console.browser.get(lead_in.as_uri())
    eventually(lambda: console.browser.current_url == overview and console.texts("#banner"))
    eventually(lambda: not lead_in.exists())
    assert refused(console.link, 403)
    assert console.process.stderr
    second = next(line for line in console.process.stderr if "logged in" in line).split()[-1]
    assert "node-1" in requests.get(second, timeout=20).text

    (cookie,) = console.browser.get_cookies()
    assert cookie["httpOnly"]
    assert cookie["path"] + "overview" == urlsplit(overview).path != "/overview"
    assert requests.post(overview, cookies={cookie["name"]: cookie["value"]}, timeout=20).status_code == 405
    console.browser.get(overview.replace("127.0.0.1", "rebound.test"))
    assert "Wrong address" in console.texts("main")[0]


def test_a_healthy_stamp_with_its_traffic_and_bills(console: Console) -> None:
    run = console.stamp.run
    console.furnished.result()
    console.browser.get_log("browser")

    eventually(lambda: console.open("overview") and console.texts(".chart path.line.violet"))
    assert console.texts("#health") == ["healthy"]
    assert console.texts(".rack h3") == ["rack-1", "rack-2", "rack-3"]
    assert console.texts(".node.good b") == ["node-1", "node-2", "node-3"]
    assert len(console.texts(".cells a")) == len(json.loads(run("--json partition list")))
    loaded = console.browser.execute_script("return performance.getEntriesByType('resource').map(it => it.name)")
    assert {urlsplit(url).netloc for url in loaded} == {urlsplit(console.link).netloc}
    console.picture("healthy")

    assert "done" in console.open("jobs")
    eventually(lambda: any(float(total["due"]) for total in json.loads(run("--json bill home"))["totals"]))
    (bill,) = json.loads(run("--json bill home"))["totals"]
    assert "3.0 MiB" in console.click("Accounts")
    assert "1.0 GiB" in console.click("home")
    assert console.texts(".total td") == ["Due", f"{bill['due']} EUR"]
    assert f"{bill['due']} EUR" in console.click("staff")
    assert not console.browser.get_log("browser")


def test_names_stay_text_and_commands_can_be_pasted(console: Console) -> None:
    disk = console.stamp.directory / HOSTILE
    disk.mkdir()
    console.stamp.run(f"disk add node-1 {shlex.quote(str(disk))}")
    eventually(lambda: HOSTILE in console.open("node", name="node-1"))
    (drain,) = [command for command in console.texts(".command") if "onerror" in command]
    console.paste(drain)
    draining = [disk["path"] for disk in json.loads(console.stamp.run("--json disk list")) if disk["state"] != "up"]
    assert draining == [str(disk)]
    assert not (console.stamp.directory / "pwned").exists()

    eventually(lambda: HOSTILE in console.open("jobs"))
    for page, query in [("jobs", {}), ("nodes", {}), ("node", {"name": HOSTILE})]:
        assert HOSTILE in console.open(page, **query)
        assert not console.texts("main img")
    console.open("accounts", **{"from": HOSTILE})
    assert console.browser.find_element(By.NAME, "from").get_attribute("value") == HOSTILE

    (cookie,) = console.browser.get_cookies()
    partition = str(json.loads(console.stamp.run("--json partition list"))[0]["id"])
    pages = {"node": "node-2", "partition": partition, "job": "1", "account": "home", "group": "staff"}
    commands: set[str] = set()
    for page, name in pages.items():
        for shown in [page, f"{page}s"]:
            url, cookies = urljoin(console.link, shown), {cookie["name"]: cookie["value"]}
            found = re.findall('"command">(.*?)<', requests.get(url, {"name": name}, cookies=cookies, timeout=20).text)
            assert found, shown
            commands.update(html.unescape(command).replace("SIZE", "1GiB") for command in found)
    console.paste(" && ".join(f"{command} --help" for command in commands))


def test_a_stamp_that_is_degraded_and_then_down(console: Console) -> None:
    console.stamp.run("node stop node-2")
    eventually(lambda: "node-2 is down" in console.open("overview") and console.texts("#health") == ["degraded"])
    assert console.texts(".node.bad b") == ["node-2"]
    console.paste(" && ".join(f"{command} --help" for command in console.texts("#banner .command")))
    console.picture("degraded")

    console.stamp.run("down --force")
    eventually(lambda: "is unavailable" in console.open("overview") and len(console.texts(".node.bad")) == 3)
    assert "last answered" in console.texts("#banner")[0]
    assert console.texts(".stale .cells a")
    console.picture("down")
