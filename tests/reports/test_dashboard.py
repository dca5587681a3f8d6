"""What needs no browser. tests/browser has the rest."""

import re
import time
from html.parser import HTMLParser

from reports import histories

from agentpack_git.api import packs
from agentpack_git.store.records.pack import Outcome

import calls
from calls import dashboard


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.sections, self.section = set(), set(), {}, ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes.update(attrs)
        self.section = dict(attrs)["id"] if tag == "section" else self.section

    def handle_data(self, data):
        self.sections[self.section] = self.sections.get(self.section, "") + data


def test_it_shows_real_work_as_text_and_refers_to_nothing_outside(repo):
    histories.marked_up(repo)
    html = dashboard(cwd=repo.root).html
    page = Page(html)
    assert page.tags.isdisjoint({"script", "img", "link", "iframe"}) and ("id", "injected") not in page.attributes
    assert all(value.startswith("#") for name, value in page.attributes if name in ("href", "src"))
    assert not re.search(r"url\(|@import|https?:", html)
    expected = {
        "hit-rate": ["1 of 2", histories.MARKUP],
        "spent": ["By day", "By agent", "$1.50", histories.MARKUP[:20]],
        "causes": ["Long conversations", "shop/invoice.py"],
        "advice": ["--fresh-starts"],
        "added": ["pack", "compress"],
        "pack": ["Tokens by layer", "Tokens by view", histories.SCRIPT],
        "lessons": ["Evidence", "helpful", f"worked {histories.MARKUP}"],
        "loops": ["ready_to_finish", "Iteration 1failed", "Iteration 2passed", f"error: {histories.SCRIPT}"],
        "quota": ["of 2,000,000 tokens"],
    }
    assert [(name, text) for name, texts in expected.items() for text in texts if text not in page.sections[name]] == []


def test_a_long_history_is_summed_up_and_keeps_the_page_small(repo):
    repo.commit("Start", histories.FILES)
    histories.busy(repo)
    made = dashboard(cwd=repo.root)
    totals = made.facts.stats.totals
    assert totals.packs + totals.refreshes + totals.retrievals + totals.compressions == 10_000
    assert len(made.html) < 200_000


def test_a_secret_or_a_stray_byte_in_a_log_does_not_reach_the_page(repo):
    secret = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    histories.write_events(
        repo, [{"event": "hook", "tokens": 1, "hook": f"\udce9\u202e {secret}", "time": time.time()}]
    )
    html = dashboard(cwd=repo.root).html
    assert " hook" in html and secret[:12] not in html and "\u202e" not in html


def test_the_command_writes_where_it_is_told_and_opens_the_browser(repo, tmp_path):
    repo.write({"sub/file": ""})
    path = repo.root / ".agentpack/dashboard.html"
    browser = tmp_path / "browser"
    browser.write_text(f'#!/bin/sh\necho "$1" > {tmp_path}/opened\n')
    browser.chmod(0o755)
    assert repo.run("dashboard", "--open", cwd="sub", env={"BROWSER": str(browser)}).stdout == f"{path}\n"
    assert (tmp_path / "opened").read_text() == f"{path.as_uri()}\n"
    assert "nothing to show" in path.read_text() and "<section" not in path.read_text()
    assert repo.json("dashboard", "-o", "out/page.html", cwd="sub")["path"] == str(repo.root / "sub/out/page.html")
    assert repo.run("dashboard", "-o", "-").stdout.startswith("<!doctype html>")
    assert repo.run("dashboard", "-o", "sub/file/page.html", status=1).stderr.startswith("error: cannot write")


def test_no_report_names_a_file_that_was_hidden_since(repo):
    repo.commit("Start", histories.FILES | {"hr/layoffs.py": "def invoice_severance():\n    return 1\n"})
    check = "echo error: hr/lay''offs.py:2: invoice_sever''ance is wrong; exit 1"
    calls.run_loop("invoice", runner="echo 'x = 1' >> hr/lay''offs.py", verify=[check], max_iterations=1, cwd=repo.root)
    packs.pack("invoice", cwd=repo.root)
    packs.retrieve("hr/layoffs.py", cwd=repo.root)
    histories.note_outcomes(repo, [Outcome(id="p", task="t", task_id="t", held=("a.py",), missed=("hr/layoffs.py",))])

    def reports():
        return [repo.run(*command).stdout for command in (["stats", "--json"], ["perf"], ["dashboard", "-o", "-"])]

    assert all("layoffs" in report for report in reports())
    repo.write({".agentignore": "hr/\n"})
    stats, perf, page = reports()
    assert not re.search("layoffs|severance", stats + perf + page)
    assert "1 of 2" in page
