"""Folded stacks, pprof, and the HTML page in a real browser."""

import os
import re
import shutil
import subprocess

import pytest
from viewing import EVERY_FAULT, FAULTS, ending_in, folded, samples_by

MARKUP = "</script><b>"


@pytest.fixture
def two_events(pcollect, build):
    pcollect.run("record", "-e", "page-faults:u,minor-faults/period=4/u", "--period", 1, "-g", "--",
                 build / "tests/places", "tasks")
    return pcollect


def test_folded_stacks_keep_events_apart(two_events):
    assert "choose another event with -e" in two_events.run("report", "--format", "folded").stderr
    stacks = folded(two_events)
    assert ending_in(stacks, "run_thread", "in_thread") == FAULTS
    assert {stack[0] for stack in stacks} == {"places", "worker"}
    assert sum(stacks.values()) == sum(samples_by(two_events, "comm", "-e", "page-faults").values())
    second = ("-e", "minor-faults/period=4/u")
    assert {stack: 4 * count for stack, count in folded(two_events, *second).items()} == folded(
        two_events, *second, "--weight")


@pytest.mark.skipif(not shutil.which("go"), reason="Go, which has pprof, is not installed")
def test_pprof_reads_the_export(two_events):
    def pprof(*flags):
        return subprocess.run(["go", "tool", "pprof", "-nodefraction=0", *flags, "out.pb.gz"],
                              cwd=two_events.directory, check=True, capture_output=True,
                              text=True).stdout

    two_events.run("report", "--no-inline", "-o", "out.pb.gz")
    for index, event, period in ((0, "page-faults", 1), (3, "minor-faults/period=4/u", 4)):
        counts = samples_by(two_events, "symbol", "-e", event)
        text = pprof("-top", f"-sample_index={index}")
        assert f" of {period * sum(counts.values())} total" in text
        rows = re.findall(r"^ *([1-9]\d*) +[\d.]+% +[\d.]+% +\d+ +[\d.]+%  (.*)$", text, re.M)
        assert {name: int(flat) / period for flat, name in rows} == counts
    assert re.search(rf"comm:  worker\n +{FAULTS}   in_thread\n +run_thread\n", pprof("-traces"))


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    webdriver = pytest.importorskip("selenium.webdriver", reason="selenium is not installed")
    if not shutil.which("chromium") or not shutil.which("chromedriver"):
        pytest.skip("Chromium or its driver is not installed")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ("--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
                 "--disable-background-networking", "--disable-component-update", "--disable-sync",
                 "--window-size=1300,900", f"--user-data-dir={tmp_path_factory.mktemp('browser')}"):
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    service = webdriver.chrome.service.Service(shutil.which("chromedriver"))
    with webdriver.Chrome(service=service, options=options) as driver:
        yield driver


class Page:
    def __init__(self, driver, path):
        self.driver = driver
        driver.get(path.as_uri())

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def texts(self, selector):
        return self.driver.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map(each => each.textContent)",
            selector)

    def frame(self, name):
        return self.driver.find_element("xpath", f"//*[@id='flame']/*[text()='{name}']")

    def share(self, name):
        return self.frame(name).rect["width"] / self.find("#flame").rect["width"]


def test_the_page(two_events, browser):
    two_events.run("report", "-o", "out.html")
    page = Page(browser, two_events.directory / "out.html")
    stacks = folded(two_events)
    total = sum(stacks.values())
    assert f"{total:,} samples of page-faults:u" in page.find("#summary").text
    assert os.uname().release in page.find("#capture").text
    assert page.share(MARKUP) == pytest.approx(FAULTS / total, abs=0.01)
    assert MARKUP in page.texts("#hottest td.symbol") and not page.texts("#flame b, #hottest b")

    page.frame("worker").click()
    assert page.share("worker") == pytest.approx(1, abs=0.01) and page.share("in_thread") > 0.9
    assert MARKUP not in page.texts(".frame")
    page.find("#reset").click()
    assert page.share("in_thread") == pytest.approx(FAULTS / total, abs=0.01)

    searches = {"SCRIPT><": [MARKUP], "/^in_(child|thread)$/": ["in_child", "in_thread"]}
    for text, names in searches.items():
        page.find("#search").clear()
        page.find("#search").send_keys(text)
        assert sorted(page.texts(".frame.match")) == sorted(page.texts("td.symbol")) == names
        matched = sum(count for stack, count in stacks.items() if set(names) & set(stack))
        assert page.find("#matched").text == f"{100 * matched / total:.2f}% matched"

    page.find("#invert").click()
    assert page.frame("in_thread").rect["y"] < page.frame("worker").rect["y"]
    page.find("#event option:last-child").click()
    assert "samples of minor-faults" in page.find("#summary").text
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []
    assert browser.get_log("browser") == []


def test_a_page_with_nothing_to_show(pcollect, build, browser):
    pcollect.run("record", *EVERY_FAULT, "-o", "<img src=x>", "--", build / "tests/places", MARKUP)
    pcollect.run("report", "<img src=x>", "--comm", "nobody", "-o", "out.html")
    page = Page(browser, pcollect.directory / "out.html")
    assert page.find("#title").text == "<img src=x>" and MARKUP in page.find("#capture").text
    assert page.find("#summary").text.startswith("0 samples")
    assert browser.get_log("browser") == []
