"""The page in Firefox: it opens, answers and prints."""

import base64
import shutil
import subprocess

import pytest
from selenium.webdriver import Firefox, FirefoxOptions, FirefoxService
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

# Beside what the driver switches off by itself, so that the browser makes no request of its own.
QUIET = {
    "app.normandy.enabled": False,
    "browser.region.update.enabled": False,
    "browser.region.network.url": "",
    "browser.safebrowsing.provider.mozilla.updateURL": "",
    "dom.push.connection.enabled": False,
    "extensions.systemAddon.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "toolkit.telemetry.enabled": False,
}


@pytest.fixture
def firefox():
    programs = {name: shutil.which(name) for name in ("firefox-esr", "geckodriver", "pdftotext")}
    if not all(programs.values()):
        pytest.skip(f"{', '.join(programs)} must be on PATH")
    options = FirefoxOptions()
    options.binary_location = programs["firefox-esr"]
    options.add_argument("-headless")
    for name, value in QUIET.items():
        options.set_preference(name, value)
    with Firefox(options, FirefoxService(programs["geckodriver"])) as browser:
        browser.set_window_size(1366, 726)
        yield browser


def test_the_page_opens_answers_and_prints(firefox, shop, faulty_orders, tmp_path):
    def find(selector):
        return WebDriverWait(firefox, 30).until(lambda _: firefox.find_element(By.CSS_SELECTOR, selector))

    shop.report(tmp_path / "report.html", faulty_orders)
    firefox.get((tmp_path / "report.html").as_uri())
    find("body[data-ready]")
    assert "This run is abnormal" in find("#verdict").text
    firefox.save_screenshot(str(tmp_path / "screen.png"))

    find("#zoom-in").click()  # the print has the whole graph, wherever the camera is
    (tmp_path / "report.pdf").write_bytes(base64.b64decode(firefox.print_page()))
    printed = subprocess.run(
        ["pdftotext", tmp_path / "report.pdf", "-"], capture_output=True, text=True
    ).stdout
    assert all(event in printed for event in shop.automaton.alphabet.events)
    assert "skipped Invoice sent" in printed

    find(".card .link").click()
    assert find(".step.alarm .event").text == "Packed"
    assert find(".arrow.repair").is_displayed()
    firefox.back()
    assert find(".card .size").text == "9"

    firefox.find_element(By.XPATH, "//*[@role='tab'][.='Trace']").click()
    find("#trace-input").send_keys("Order placed, Credit checked, Order cancelled")
    WebDriverWait(firefox, 30).until(lambda _: "Not flagged" in find("#trace-result").text)
