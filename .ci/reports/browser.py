"""Uses the HTML reports in Chromium, as their readers do."""

import re
from collections.abc import Callable

from generated import ISOLATION, LARGE_FLEET_SIZE, LEAKING_SHOP, SETTING, WRITE
from pages import (
    LIST_WRONG_LINKS,
    PHONE_WIDTH,
    expect_counts,
    expect_uncovered,
    get_status,
    reset_filters,
    search_for,
    select_rule,
    set_width,
)
from playwright.sync_api import Page, expect
from runs import FLEET_FAULTS, FLEET_SIZE, Run

ROOT_RULE = "catalog.rejects-unsigned"
DEPENDENT_RULE = "catalog.rejects-stale"


def check_filters_and_links(page: Page, run: Run) -> None:
    results = run.results
    expect(page).to_have_title(re.compile("^PASSED: ." if run.report["passed"] else "^FAILED: ."))
    expect(page.locator("#date")).to_contain_text("GMT")
    expect(page.locator("img, script")).to_have_count(1)
    expect_counts(page, results)
    read_counts = "[...document.querySelectorAll('.counts b:not([hidden])')].map(b => b.innerHTML)"
    initial_counts = page.evaluate(read_counts)

    for checkbox in page.locator("#filters [name=status]").all():
        checkbox.press("Space")
        expect_counts(page, results)
        status = checkbox.get_attribute("value")
        assert page.evaluate(
            f"!document.querySelector('.case[data-status={status}]:not([hidden])')"
        )
    reset_filters(page)

    last = next((it for it in reversed(results) if get_status(it) == "fail"), results[-1])
    select_rule(page, last["rule"])
    expect_counts(page, [result for result in results if result["rule"] == last["rule"]])
    search_for(page, last["id"].rpartition("/")[2])
    expect_counts(page)
    search_for(page, "no case has these words")
    expect(page.locator("#nothing")).to_be_visible()
    expect_counts(page, [])
    reset_filters(page)
    assert page.evaluate(read_counts) == initial_counts
    assert page.evaluate(LIST_WRONG_LINKS) == []


def check_phone_width(page: Page, run: Run) -> None:
    set_width(page, PHONE_WIDTH)
    page.evaluate("document.querySelectorAll('details').forEach(it => it.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE_WIDTH


def check_passing_provider(page: Page, run: Run) -> None:
    expect(page.locator(".lede")).to_contain_text(re.compile(r"\d+ of \d+ tools verified"))
    expect(page.locator(".probe td.pass")).to_have_count(3)
    page.locator(".probe td a").first.click()
    expect_uncovered(page.locator(".case.linked"))


def check_failing_rules(page: Page, run: Run) -> None:
    failing_rules = {it["rule"] for it in run.results if it["outcome"] == "fail"}
    assert set(page.locator("#by-rule .part.fail li > a").all_inner_texts()) == failing_rules

    select_rule(page, DEPENDENT_RULE)
    dependents = [it for it in run.results if it["rule"] == DEPENDENT_RULE]
    expect(page.locator(".case:visible")).to_have_count(len(dependents))
    expect(page.locator(".context:visible")).to_contain_text(ROOT_RULE)
    expect(page.locator(".size:visible")).to_contain_text(f"{len(dependents)} of")
    page.goto("about:blank")
    page.go_back()
    expect(page.get_by_label("Rule to show")).to_have_value(DEPENDENT_RULE)
    expect_counts(page, dependents)


def check_search(page: Page, run: Run) -> None:
    search_for(page, f"AHEAD {DEPENDENT_RULE}")
    found = page.locator(".case:visible")
    expect(found.first.locator(".lines")).to_be_visible()
    assert all("ahead" in text for text in found.all_inner_texts())
    # Only the exchanges have this word.
    assert "content-length" in str(page.locator(".messages").first.text_content())
    search_for(page, "content-length")
    page.get_by_role("button", name="Show all cases").click()
    expect(page.locator("#nothing")).to_be_hidden()


def check_shared_urls(page: Page, run: Run) -> None:
    lead = page.locator(".finding > .case[open]").first
    lead.get_by_role("button", name="Copy link").click()
    expect(page.locator(":focus")).to_have_text("Copied")
    copied_url = page.evaluate("navigator.clipboard.readText()")
    assert copied_url == f"{page.url}#{lead.get_attribute('id')}"

    page.locator("[name=status][value=pass]").uncheck()
    page.locator(".grouped > summary").last.click()
    case = page.locator(".grouped[open] > .case").last
    case.locator("> summary").click()
    url, anchor = page.url, case.get_attribute("id")
    page.goto("about:blank")
    page.goto(url)
    expect_uncovered(page.locator(f"[id='{anchor}'][open] > summary"))
    expect(page.locator("[name=status][value=pass]")).not_to_be_checked()

    page.goto(f"{copied_url}-that-is-fixed")
    expect_uncovered(page.locator(".target #stale-link"))


def check_keyboard(page: Page, run: Run) -> None:
    link = page.locator(f"[data-key='fail|{ROOT_RULE}'] a")
    link.press("Enter")
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(":focus")).to_have_text("Copied")
    again = next(it["again"] for it in run.results if page.url.endswith(f"/{it['id']}"))
    assert page.evaluate("navigator.clipboard.readText()") == again
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator(".linked .deciding")).to_be_visible()
    page.go_back()
    expect(link).to_be_focused()
    expect_uncovered(link)


def check_focus_is_uncovered(page: Page, run: Run) -> None:
    page.locator(".rules summary").first.focus()
    while page.evaluate("document.activeElement.closest('main') !== null"):
        expect_uncovered(page.locator(":focus"))
        page.keyboard.press("Shift+Tab")


def check_print(page: Page, run: Run) -> None:
    page.emulate_media(media="print")
    text = page.evaluate("document.body.innerText")
    failures = [it["id"] for it in run.results if it["outcome"] in ("fail", "blocked")]
    assert failures and [it for it in failures if it not in text] == []
    hidden = "[...document.querySelectorAll('.finding .case')].filter(it => !it.checkVisibility())"
    assert page.evaluate(f"{hidden}.length") == 0


def check_baseline(page: Page, run: Run) -> None:
    expect(page.locator(".lede")).to_contain_text("baseline")
    expect(page.locator("[data-status=fail], [data-status=known][open]")).to_have_count(0)
    page.locator("#by-rule .known a").first.click()
    expect(page.locator("[data-status=known][open]")).to_have_count(1)
    page.locator("[name=status][value=known]").uncheck()
    expect(page.locator(".finding.known:visible")).to_have_count(0)


def check_fleet(page: Page, run: Run) -> None:
    summary = f"{len(FLEET_FAULTS)} of {FLEET_SIZE} providers fail"
    expect(page.locator(".lede")).to_contain_text(summary)
    expect(page.locator(".matrix tbody tr")).to_have_count(len(FLEET_FAULTS))
    search_for(page, "shop-05")
    expect(page.locator(".target:visible, .matrix tbody tr:visible")).to_have_count(2)
    rule = page.locator("[data-key='fail|catalog.no-store']")
    expect(rule.locator(".target-count")).to_have_text(f"1 of {FLEET_SIZE} providers")
    rule.locator("a").click()
    target = page.locator(".target[data-name*='shop-05']")
    expect_uncovered(target.locator(".case.linked[data-rule='catalog.no-store'] > summary"))
    expect_uncovered(target.locator("> summary"))
    expect(page.get_by_label("Search cases and targets")).to_have_value("shop-05")

    set_width(page, PHONE_WIDTH)
    cell = page.locator(".matrix tr:visible td:visible")
    cell.scroll_into_view_if_needed()
    expect(cell.get_by_text("catalog.no-store")).to_be_in_viewport(ratio=1)


def check_large_fleet(page: Page, run: Run) -> None:
    assert len(run.results) > 10_000
    expect(page.locator("#changes")).to_contain_text(f"{LARGE_FLEET_SIZE} providers")
    changes = page.locator("#changes .change")
    expect(changes).to_have_count(len(run.report["changes"] + run.report["check_changes"]))
    expect(changes.locator("a")).to_have_count(changes.count())
    targets = {target["name"]: target["results"] for target in run.report["targets"]}
    for name in ("shop-07.example", f"shop-{LEAKING_SHOP}.example"):
        search_for(page, f"{name} order_get")
        results = [it for it in targets[name] if it["id"].endswith("/order_get")]
        expect_counts(page, results)
        failure_count = sum(it["outcome"] == "fail" for it in results)
        expect(page.locator(".case[data-status=fail]:visible")).to_have_count(failure_count)
    page.locator("#changes .change:visible a", has_text=ISOLATION).press("Enter")
    expect_uncovered(page.locator(".case.linked > summary", has_text=ISOLATION))


def check_tool_table(page: Page, run: Run) -> None:
    for row in page.locator(".checks tr").all():
        expect(row).to_be_in_viewport(ratio=1)
    page.get_by_label("authorization of order_get: failed").click()
    expect_uncovered(page.locator(".case.linked > summary", has_text=ISOLATION))
    page.get_by_label(f"effects of {WRITE}: unverified").click()
    expect_uncovered(page.locator(".step.linked"))
    page.locator(".step.linked").get_by_label("Copy the setting").click()
    expect(page.locator(":focus")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == SETTING

    page.get_by_label("signature of order_list: verified").click()
    results = [it for it in run.results if it["id"].endswith("/order_list")]
    expect_counts(page, results)
    expect(page.locator(".case:visible")).to_have_count(len(results))
    page.go_back()
    expect(page.get_by_label("Tool to show")).to_have_value("")
    # This tool has no case.
    search_for(page, WRITE)
    expect(page.locator(".checks .tool:visible, .step:visible")).to_have_count(2)
    expect(page.locator("#nothing")).to_be_hidden()


def check_sdk_matrix(page: Page, run: Run) -> None:
    expect(page.locator(".matrix thead a")).to_have_text(["go", "node", "php"])
    expect(page.locator(".matrix td i")).to_have_text(list("✓✓?✓✓✓✓✕✓"))
    expect(page.locator("#by-rule .part.fail li > a")).to_have_text(["sdk.verifies"])
    search_for(page, "node")
    expect(page.locator(".matrix td:visible i")).to_have_text(list("✓✓✕"))


def check_lint_text(page: Page, run: Run) -> None:
    search_for(page, "acc.version bad")
    failure = page.locator(".case[data-status=fail]:visible")
    expect(failure).to_contain_text("<script>alert(1)</script>")


def check_probe_table(page: Page, run: Run) -> None:
    probe = page.locator(".probe")
    for words in ("Probe table", "passed: as the contract says", "inconclusive: The responses"):
        expect(probe).to_contain_text(words)
    select_rule(page, "hub.probe-table")
    search_for(page, "429")
    count = int(page.locator(".chip.fail b").inner_text())
    assert 0 < count < sum(it["outcome"] == "fail" for it in run.results)
    expect(page.locator(".case[data-status=fail]:visible")).to_have_count(count)
    expect(probe.locator("td.fail a:visible")).to_have_count(count)
    expect(probe.locator("summary .fail")).to_have_text(f"{count} fail")


Check = Callable[[Page, Run], None]
CHECKS: dict[str, list[Check]] = {
    "passing": [check_passing_provider],
    "failing": [
        check_filters_and_links,
        check_phone_width,
        check_failing_rules,
        check_search,
        check_shared_urls,
        check_keyboard,
        check_print,
    ],
    "baselined": [check_baseline],
    "fleet": [check_fleet, check_print],
    "large": [check_filters_and_links, check_large_fleet],
    "tools": [
        check_filters_and_links,
        check_phone_width,
        check_tool_table,
        check_focus_is_uncovered,
    ],
    "sdks": [check_filters_and_links, check_phone_width, check_sdk_matrix],
    "lint": [check_filters_and_links, check_phone_width, check_lint_text],
    "faulty-hub": [check_filters_and_links, check_phone_width, check_probe_table],
}
