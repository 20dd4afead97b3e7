"""The HTML page, in a real browser."""

import os
import re
import shutil
import subprocess

import pytest
from viewing import EVERY_FAULT, FAULTS, folded, json_lines
from waiting import wait_for

MARKUP = "</script><b>"
TAB, ENTER, ESCAPE, UP, RIGHT, DOWN = "\ue004", "\ue007", "\ue00c", "\ue013", "\ue014", "\ue015"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    webdriver = pytest.importorskip("selenium.webdriver", reason="selenium is not installed")
    if not shutil.which("chromium") or not shutil.which("chromedriver"):
        pytest.skip("Chromium or its driver is not installed")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ("--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
                 "--disable-background-networking", "--disable-component-update", "--disable-sync",
                 f"--user-data-dir={tmp_path_factory.mktemp('browser')}"):
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    service = webdriver.chrome.service.Service(shutil.which("chromedriver"))
    with webdriver.Chrome(service=service, options=options) as driver:
        yield driver


class Page:
    def __init__(self, driver, path):
        self.driver = driver
        driver.get("about:blank")
        self.resize(1300)
        driver.get(path.as_uri())

    def resize(self, width):
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False})

    def press(self, *keys):
        for key in keys:
            self.driver.switch_to.active_element.send_keys(key)

    def row(self, name):
        return self.driver.find_element("xpath", f"//tbody/tr[td[4][text()='{name}']]")

    def state(self):
        """What the controls say, and what the graph shows."""
        return self.driver.execute_script("""
            const get = (id) => document.getElementById(id);
            return [get("event").value, get("search").value, get("invert").checked,
                    ...["summary", "matched", "flame", "hottest"].map(id => get(id).textContent)]
            """)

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
    assert "empty: no sample of page-faults:u passed the filter" in page.find("#empty").text
    assert "Filtered by --comm nobody " in page.find("#notices").text
    assert browser.get_log("browser") == []


def opened(pcollect, browser, *flags):
    pcollect.run("report", "-o", "out.html", *flags)
    return Page(browser, pcollect.directory / "out.html")


def test_links_reloads_and_history_keep_the_view(two_events, browser):
    page = opened(two_events, browser)
    states = [page.state()]
    for step in (lambda: page.find("#event option:last-child").click(),
                 lambda: page.frame("worker").click(),
                 lambda: page.find("#search").send_keys("in_th"),
                 lambda: page.row("in_thread").click(),
                 lambda: page.find("#invert").click()):
        step()
        states.append(page.state())
    link = browser.current_url
    browser.refresh()
    assert page.state() == states[-1] != states[0]
    for move, expected in ((browser.back, states[-2::-1]), (browser.forward, states[1:])):
        for state in expected:
            move()
            wait_for(lambda: page.state() == state)
    browser.get("about:blank")
    browser.back()
    assert page.state() == states[-1]
    browser.get("about:blank")
    browser.get(link)
    assert page.state() == states[-1]
    browser.get(link.split("#")[0] + "#event=gone&zoom=x.y&function=z&order=%")
    wait_for(lambda: page.state() == states[0])
    assert browser.get_log("browser") == []


def test_the_keyboard_reaches_frames_and_rows(two_events, browser):
    page = opened(two_events, browser)
    page.find("#search").send_keys(TAB)
    assert browser.switch_to.active_element == page.frame("all")
    page.press(DOWN, DOWN, UP, RIGHT)
    assert page.find("#tip b").text == "worker"
    page.press(ENTER)
    assert page.share("worker") == pytest.approx(1, abs=0.01)
    assert browser.switch_to.active_element == page.frame("worker")
    page.press(ESCAPE)
    assert page.share("worker") < 0.5
    page.press(TAB, TAB, TAB, DOWN, ENTER)
    assert page.find("#chosen-name").text == page.texts("td.symbol")[1]
    assert browser.switch_to.active_element == page.find("tbody tr:nth-child(2)")


def test_the_symbol_column_has_room_at_every_width(pcollect, build, browser):
    pcollect.run("record", "-e", "page-faults:u,minor-faults:u,major-faults:u", "--period", 1, "-g",
                 "--", build / "tests/places", "x" * 300)
    page = opened(pcollect, browser)
    page.find("tbody tr").click()
    for width in (390, 600, 601, 910, 1101, 1400):
        page.resize(width)
        assert page.find("th.symbol").rect["width"] >= 175, width
        assert browser.execute_script("return document.documentElement.scrollWidth") <= width


@pytest.fixture
def work(pcollect):
    """The program `work` takes 1,000 faults in its function `work`, through as many callers, and
    2,000 in main."""
    pcollect.write("work.c", """#include <sys/mman.h>
        char *next;
        void work(void) { *next = 1; next += 65536; }
        """ + "".join(f"void caller{i}(void) {{ work(); }}\n" for i in range(1000)) + """
        int main(void) {
            next = mmap(0, 3000 << 16, 3, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
            madvise(next, 3000 << 16, MADV_NOHUGEPAGE);
            for (int i = 0; i < 2000; i++, next += 65536) *next = 1;
        """ + "".join(f"caller{i}();" for i in range(1000)) + "}")
    subprocess.run(["cc", "-g", "work.c", "-o", "work"], cwd=pcollect.directory, check=True)
    pcollect.run("record", *EVERY_FAULT, "-g", "--", "./work")
    return pcollect


def test_a_row_shows_its_own_function_and_its_callers(work, browser):
    page = opened(work, browser)
    share = 1000 / sum(folded(work).values())
    page.row("work").click()
    assert page.find("#matched").text == f"{100 * share:.2f}% matched"
    (thin,) = browser.find_elements("css selector", ".frame.match")
    assert thin.rect["width"] / page.find("#flame").rect["width"] == pytest.approx(share, abs=0.01)
    assert "Callers" in page.find("#chosen").text
    assert page.texts("#callers span")[-1] == "992 more"
    assert page.texts("#callers span")[0].startswith("caller")
    assert page.texts("#lines li") == [f"{100 * share:.2f}% work.c:3"]
    page.find("#graph-callers").click()
    assert page.share("callers of work") == pytest.approx(page.share("work"))

    assert opened(work, browser, "--lines").share("main work.c:1008") > 0.6


def test_long_names_lose_their_template_arguments(two_events, browser):
    opened(two_events, browser)
    long = "std::pair<" + "x" * 60 + ", int> "
    for name, short in ((f"a<{long}>::operator<< <{long}>", "a<\u2026>::operator<< <\u2026>"),
                        (f"<b<{long}> as c>::operator->", "<b<\u2026> as c>::operator->"),
                        (f"a<{long}", f"a<{long}"), ("a<int>", "a<int>")):
        assert browser.execute_script("return shortened(arguments[0])", name) == short


def test_it_says_what_it_lacks(pcollect, build, browser):
    pcollect.run("record", *EVERY_FAULT, "--", build / "tests/places", "two\nlines")
    page = opened(pcollect, browser, "--time", "+0,+0.0001")
    assert re.match(r"\d+ of \d+ samples", page.find("#summary").text)
    assert "Filtered by --time +0,+0.0001 " in page.find("#notices").text
    assert "has no stacks for page-faults:u" in page.find("#notices").text
    assert "'two\nlines'" in page.find("#capture").text
    assert not page.find("#empty").is_displayed()

    pcollect.run("record", "-e", "page-faults:u", "--period", 10**9, "--", "sleep", 0.2)
    page = opened(pcollect, browser)
    assert "the recording has no samples of page-faults:u" in page.find("#empty").text
    number, unit = re.search(r"([\d.]+) (m?s) recorded", page.find("#summary").text).groups()
    assert unit == "s" or float(number) >= 200


def test_it_says_that_another_event_lost_samples(pcollect, build, browser):
    """The command stops pcollect, so the smallest ring overflows."""
    pcollect.run("record", "-e", "cpu-clock/period=1000000000/,page-faults/period=1/u", "-m", 1,
                 "--", "sh", "-c", f"kill -STOP $PPID; {build}/tests/places; kill -CONT $PPID")
    lost = json_lines(pcollect, "--summary")[0]["events"][1]["lost"]
    page = opened(pcollect, browser, "-e", "cpu-clock/period=1000000000/")
    assert lost and f"/u: {lost} samples were lost" in page.find("#notices").text


def test_the_differential_page(pcollect, build, browser):
    for side in "before", "after":
        pcollect.run("record", *EVERY_FAULT, "-g", "-o", f"<b>{side}", "--",
                     build / f"tests/build_{side}")
    pcollect.run("diff", "<b>before", "<b>after", "-o", "out.html")
    page = Page(browser, pcollect.directory / "out.html")
    assert page.find("#title").text == "<b>before \u2192 <b>after"
    assert page.texts("#hottest tbody tr:first-child td")[:4] == ["300", "900", "+600", "parse"]
    assert {"main", "handle_request", "parse"} <= set(page.texts(".frame.grew"))
    assert {"render", "save"} <= set(page.texts(".frame.steady"))
    assert not page.texts(".frame.shrank")
    assert page.share("parse") / page.share("render") == pytest.approx(0.9, abs=0.02)
    page.find("#event").send_keys(DOWN)
    assert page.share("parse") / page.share("render") == pytest.approx(0.3, abs=0.02)
    page.find("#invert").click()
    assert "parse" in page.texts(".frame.grew") and "render" in page.texts(".frame.steady")
