"""The reports of `audit` and `changes`."""

from playwright.sync_api import expect

from pdfa_spark.example.shop import as_csv
from tests.report import checks


def test_an_audit_shows_the_causes_of_its_summary_with_their_repairs(run, open_file, faulty_orders, tmp_path):
    log, report = tmp_path / "orders.csv", tmp_path / "audit.html"
    log.write_bytes(as_csv(faulty_orders))
    assert run("audit", log, "--report", log).code == 2
    told = run("audit", log, "--report", report).err.splitlines()
    causes = [line.split("  (as in")[0].split(maxsplit=1) for line in told if "(as in case" in line]

    page = open_file(report)
    flagged = next(checks.number(line) for line in told if line.startswith("Flagged"))
    expect(page.locator("#verdict")).to_contain_text(f"{flagged} of 500 cases flagged as deviant")
    assert page.locator(".card .size").all_inner_texts()[: len(causes)] == [count for count, _ in causes]
    slip = page.locator(".card", has=page.locator(".slip")).first
    assert [slip.locator(part).inner_text() for part in (".size", ".slip")] in causes
    slip.locator(".link").first.click()
    expect(page.locator("#canvas .repair").first).to_be_attached()
    page.get_by_text("Edit as a trace").click()
    expect(page.locator(".caveat")).to_contain_text("cannot judge")
