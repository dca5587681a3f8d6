"""The dashboard in headless Chromium. `.ci/browser` runs this; its name keeps a plain `pytest` from collecting it.

Set SCREENSHOTS to a folder to keep a picture of each page.
"""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright
from reports import histories

from calls import dashboard

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
SECTIONS = ["What was spent", "Where it went", "What to do", "What we added"]
SECTIONS += ["Hit rate", "Latest pack", "Facts", "Loops", "Quota"]
SCREENS = {"wide": ("light", 1280), "dark": ("dark", 1280), "tablet": ("light", 810), "narrow": ("dark", 320)}

# Each element that has text of its own and sticks out, is tiny, or has less contrast than WCAG's level AA asks.
FAULTS = """() => {
  const channels = colour => colour.match(/[\\d.]+/g).map(Number);
  const light = colour => channels(colour).slice(0, 3).map(c => c / 255)
    .map(c => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4)
    .reduce((sum, c, i) => sum + c * [0.2126, 0.7152, 0.0722][i], 0.05);
  const ground = e => {
    const colour = getComputedStyle(e).backgroundColor;
    return channels(colour)[3] === 0 ? ground(e.parentElement) : colour;
  };
  return [...document.body.querySelectorAll("*")].flatMap(e => {
    if (![...e.childNodes].some(n => n.nodeType === Node.TEXT_NODE) || !e.checkVisibility()) return [];
    const style = getComputedStyle(e), [a, b] = [light(style.color), light(ground(e))];
    const frame = (e.closest("section, .tile") || document.body).getBoundingClientRect();
    return Object.entries({
      "sticks out": e.getBoundingClientRect().right > frame.right,
      "tiny": parseFloat(style.fontSize) < 12,
      "faint": Math.max(a / b, b / a) < 4.5,
    }).filter(([, found]) => found).map(([fault]) => `${fault}: ${e.outerHTML.slice(0, 80)}`);
  });
}"""


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "Chromium is not on PATH; .ci/browser installs it"
    with sync_playwright() as playwright:
        # No name resolves, so a page that did reach out would be caught without reaching anyone.
        flags = [*FLAGS, "--host-resolver-rules=MAP * ~NOTFOUND"]
        yield playwright.chromium.launch(executable_path=program, args=flags)


@pytest.fixture
def visit(browser):
    """Open a page, and afterwards check that it loaded nothing else and raised nothing."""
    context, heard = browser.new_context(offline=True), []

    def open_page(path, scheme="light", width=1280):
        page, address = context.new_page(), Path(path).as_uri()
        page.on("request", lambda request: request.url == address or heard.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda message: heard.append(message))
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 900})
        page.goto(address)
        return page

    yield open_page
    context.close()
    assert heard == []


def unfold(page):
    page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")


@pytest.mark.parametrize("past", ["empty", "full"])
def test_it_is_readable_on_every_screen(repo, visit, past):
    if past == "full":
        histories.marked_up(repo)
        histories.busy(repo)
    path = dashboard(cwd=repo.root).path
    for name, (scheme, width) in SCREENS.items():
        page = visit(path, scheme, width)
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{past}-{name}.png"), full_page=True)
        assert page.locator("h2").all_inner_texts() == (SECTIONS if past == "full" else [])
        red = int(page.evaluate("getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]"))
        assert (red < 64) == (scheme == "dark")
        bars = page.locator(".column i").evaluate_all("bars => bars.map(bar => bar.getBoundingClientRect().width)")
        assert bool(bars) == (past == "full") and all(bar >= 2 for bar in bars)
        unfold(page)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate(FAULTS) == []


def test_markup_in_tasks_paths_and_logs_stays_text(repo, visit):
    histories.marked_up(repo)
    page = visit(dashboard(cwd=repo.root).path)
    unfold(page)
    assert page.locator("script, img, #injected").count() == 0
    assert page.title() == "repo · git agentpack"
    for section in ("hit-rate", "pack", "lessons", "loops"):
        assert histories.MARKUP in page.inner_text(f"#{section}")
    assert histories.SCRIPT in page.inner_text("#loops pre")


def test_links_and_folds_work(repo, visit):
    histories.marked_up(repo)
    page = visit(dashboard(cwd=repo.root).path)
    for link in page.locator("nav a").all():
        link.click()
        assert page.locator("section:target").count() == 1
    assert page.is_hidden("#loops pre")
    page.get_by_text("Output", exact=True).click()
    assert page.is_visible("#loops pre")
