"""Opens an HTML report in Chromium, operates its filters, and checks what holds of every page."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, Locator, Page, expect
from runs import Json, Run

DESKTOP_WIDTH, PHONE_WIDTH, HEIGHT = 1280, 390, 800

# Lists each displayed count that differs from the number of displayed rows in its scope.
LIST_WRONG_COUNTS = """() => {
  const select = (selector, root = document) => [...root.querySelectorAll(selector)];
  const isShown = element => !element.closest('[hidden]');
  const sum = rows => rows.filter(isShown).reduce((n, it) => n + Number(it.dataset.weight ?? 1), 0);
  const cases = Map.groupBy(select('.case'), it => `${it.dataset.status} ${it.dataset.rule}`);
  const withStatus = (word, root) => sum(select(`.case[data-status=${word}]`, root));
  const count = (label, word) => {
    const [rule, item] = [label.closest('.rule'), label.closest('li')];
    const id = (rule ?? item)?.querySelector('code').textContent;
    const [target, probe] = [label.closest('.target'), label.closest('.probe')];
    if (label.closest('#changes')) return sum(select(`p[data-word=${word}]`, rule ?? document));
    if (probe) return sum(select(`td.${word}`, probe));
    if (!id) return withStatus(word, target ?? document);
    return sum((cases.get(`${word} ${id}`) ?? []).filter(it => !target || target.contains(it)));
  };
  const wrong = select('.counts b').filter(isShown).filter(label => {
    const [number, word] = label.textContent.split(' ');
    return Number(number) !== count(label, word);
  });
  for (const {value, nextElementSibling: label} of select('[name=status]:checked')) {
    if (Number(label.textContent) !== withStatus(value)) wrong.push(label);
  }
  for (const cell of select('.matrix td[data-cell]:not(.unmatched)').filter(isShown)) {
    const destination = document.getElementById(cell.firstChild.hash.slice(1));
    const status = destination.dataset.status ?? cell.className;
    if (!isShown(destination) || status !== cell.className) wrong.push(cell);
  }
  return wrong.map(it => it.parentElement.outerHTML.slice(0, 300));
}"""

# Clicks one link for each URL, and lists those that do not lead to what they name. Layout and the
# history are switched off meanwhile, because they would take a minute for a large page.
LIST_WRONG_LINKS = """() => {
  document.body.style.display = 'none';
  history.pushState = history.replaceState = () => {};
  const links = [...document.links].map(link => [link.getAttribute('href').slice(1), link]);
  const wrong = links.filter(([href, link]) => {
    const change = link.closest('.change');
    const destination = document.getElementById(href.split('?')[0]);
    if (!destination || !change) return !destination;
    const name = destination.closest('[data-name]').dataset.name;
    return name !== change.dataset.name
      || !destination.textContent.includes(link.textContent.split(' of ').at(-1));
  });
  // The links that set a filter come last, since any later link would have to reset it.
  const groups = Object.groupBy(new Map(links), ([href]) => href.includes('?'));
  for (const [href, link] of [...groups.false, ...groups.true ?? []]) {
    link.click();
    const destination = document.getElementById(href.split('?')[0]);
    if (!destination?.matches('.linked') || destination.closest('[hidden], details:not([open])')) {
      wrong.push([href]);
    }
  }
  return wrong.map(([href]) => href);
}"""


@contextmanager
def open_tab(browser: Browser, run: Run) -> Iterator[Page]:
    """A new tab, which must load nothing but the report of `run`, and log nothing."""
    context = browser.new_context(offline=True, permissions=["clipboard-read", "clipboard-write"])
    context.set_default_timeout(30_000)
    page, url = context.new_page(), run.get_path("html").as_uri()
    events: list[str] = []
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", lambda error: events.append(error.message))
    page.on("request", lambda request: events.append(request.url))
    yield page
    assert all(it.startswith(url) for it in events), events
    context.close()


def load_report(page: Page, run: Run) -> None:
    page.goto("about:blank")
    page.emulate_media(media="screen")
    set_width(page, DESKTOP_WIDTH)
    page.goto(run.get_path("html").as_uri())


def set_width(page: Page, width: int) -> None:
    page.set_viewport_size({"width": width, "height": HEIGHT})


def get_status(result: Json) -> str:
    if "baselined" in result:
        return "known"
    is_unproven = result.get("unproven") and result["outcome"] in ("pass", "skip")
    return "unproven" if is_unproven else str(result["outcome"])


def search_for(page: Page, words: str) -> None:
    page.locator("#filters [name=q]").fill(words)


def select_rule(page: Page, rule: str) -> None:
    page.locator("#filters [name=rule]").select_option(rule)


def reset_filters(page: Page) -> None:
    page.locator("#filters [type=reset]").press("Enter")
    expect(page.locator("#shown")).to_be_empty()


def expect_uncovered(element: Locator) -> None:
    """`element` is in the viewport, and no sticky element covers its first line."""
    expect(element).to_be_in_viewport()
    assert element.evaluate("""element => {
      const {x, y, height} = element.getClientRects()[0];
      return element.contains(document.elementFromPoint(x + 4, y + Math.min(8, height / 2)));
    }"""), element.inner_text()


def expect_counts(page: Page, results: list[Json] | None = None) -> None:
    """Each count equals its rows. If `results` is given, the filter bar counts exactly those."""
    assert page.evaluate(LIST_WRONG_COUNTS) == []
    if results is not None:
        chips = [text.split() for text in page.locator("#filters .chip").all_text_contents()]
        counts = Counter({status: int(count) for status, count in chips})
        assert counts == Counter(map(get_status, results)), counts
