"""Checks the manual's links, its Chinese README, and that its commands run as printed."""

import argparse
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import session
from pages import ROOT, Page, manual


def broken_links(page: Page) -> list[str]:
    problems = []
    for path, anchor in page.links():
        if not path.exists() or not path.is_relative_to(ROOT):
            problems.append(f"{page.name}: a link leads to no file of the repository: {path}")
        elif anchor and anchor not in Page.read(str(path)).anchors():
            problems.append(f"{page.name}: {path.name} has no heading for #{anchor}")
    return problems


def unlisted_pages() -> list[str]:
    listed = {path for path, _ in Page.read("README.md").links()}
    unlisted = sorted(set(ROOT.glob("docs/**/*.md")) - listed)
    return [f"README.md: no link leads to {path.relative_to(ROOT)}" for path in unlisted]


def translation_differences() -> list[str]:
    """The Chinese README repeats each block but the last, which is for developers."""
    english, chinese = Page.read("README.md"), Page.read("README.zh-CN.md")
    problems = []
    if chinese.blocks("sh") != english.blocks("sh")[:-1]:
        problems.append("README.zh-CN.md: its commands differ from those of README.md")
    if chinese.promised_output() != english.promised_output():
        problems.append("README.zh-CN.md: its output differs from that in README.md")
    return problems


def run_pages(pages: list[Page], binary: Path, slow: bool) -> list[str]:
    problems = []
    for page in pages:
        reasons = [(text, session.find_skip_reason(page, text, slow)) for text in page.commands()]
        runnable = [text for text, reason in reasons if reason is None]
        started = time.monotonic()
        found = session.run_page(page, runnable, binary)
        lines = [f"== {page.name} ({time.monotonic() - started:.0f} s)"]
        for text, reason in reasons:
            status = f"not run ({reason})" if reason else "in a failed page" if found else "ran"
            lines.append(f"   {status}: {text.splitlines()[0]}")
        print("\n".join(lines), flush=True)
        problems += found
    return problems


def run_commands(pages: list[Page], binary: Path, slow: bool) -> list[str]:
    """Pages that use the fixed ports take turns. The others run beside them."""
    if busy := session.list_busy_ports():
        return [f"The manual's commands need these ports, which are in use: {busy}"]
    # translation_differences() shows that the Chinese README has the commands of README.md.
    pages = [page for page in pages if page.commands() and page.name != "README.zh-CN.md"]
    queues = [[page for page in pages if session.uses_a_port(page)]]
    queues += [[page] for page in pages if not session.uses_a_port(page)]
    with ThreadPoolExecutor(len(queues)) as pool:
        results = pool.map(lambda queue: run_pages(queue, binary, slow), queues)
    return [problem for problems in results for problem in problems]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("pages", nargs="*", help="run only these pages, such as docs/ci.md")
    parser.add_argument("--slow", action="store_true", help="also run what takes minutes")
    options = parser.parse_intermixed_args()

    problems = [problem for page in manual() for problem in broken_links(page)]
    problems += unlisted_pages() + translation_differences()
    pages = [Page.read(name) for name in options.pages] or manual()
    problems += run_commands(pages, options.binary.resolve(strict=True), options.slow)
    if problems:
        sys.exit("\n".join(problems))
    print("The manual's links resolve, and the commands that ran work as printed.")


if __name__ == "__main__":
    main()
