"""Packs for questions about a flow."""

import pytest

from agentpack_git import task_wording
from agentpack_git.api.packs import pack

FILLER = "".join(f"\ndef other_{n}():\n    return {n} * len('{'x' * 60}')\n" for n in range(20))
APP = {
    "web/upload.py": "from core.jobs import enqueue\n\ndef upload_view(request):\n    handle_upload(request.body)\n\n"
    "def handle_upload(data):\n    enqueue(data)\n",
    "core/jobs.py": "from core.codec import shrink\n\ndef enqueue(item):\n    shrink(item)\n" + FILLER,
    "core/codec.py": "from storage.disk import put_blob\n\ndef shrink(raw):\n    raw = raw.strip()\n"
    "    put_blob(raw)\n" + FILLER,
    "storage/disk.py": "def put_blob(blob):\n    '''Keep it in storage.'''\n    print(blob)\n",
    "mail/send.py": "def send_mail(to):\n    print(to)\n",
}


@pytest.fixture
def app(repo):
    repo.commit("Start", APP)
    return repo


@pytest.mark.parametrize(
    ("question", "ends"),
    [
        ("How does an upload reach storage?", ("an upload", "storage")),
        ("explain how `main` ends up calling `Db.save`", ("`main`", "`Db.save")),
        ("How does a request get from the router to the database?", ("the router", "the database")),
        ("Trace the calls from main to save", ("main", "save")),
        ("How is a token passed to the client?", ("a token", "the client")),
        ("What happens when a user logs in?", ("a user logs in",)),
        ("How does caching work?", ("caching",)),
        ("How is a request routed?", ("a request",)),
        ("How do we get from main to save?", ("main", "save")),
        ("What happens when I call app.mount()?", ("app.mount()",)),
        ("Where does the request go after `serve`?", ("`serve`",)),
        ("How do I get from a string to a path?", ()),
        ("Fix how an upload reaches storage", ()),
        ("Where is the upload limit?", ()),
    ],
)
def test_the_ends_of_a_question(question, ends):
    assert task_wording.flow_ends(question) == ends


def test_the_steps_between_two_described_ends_are_shown(app):
    made = pack("How does an upload reach storage?", cwd=app.root)
    assert "web/upload.py:3-4 upload_view\n  4: handle_upload(request.body)\n" in made.text
    assert "core/jobs.py:3-4 enqueue\n  4: shrink(item)\n" in made.text
    assert "raw = raw.strip()" in made.text
    assert made.record.match == "fair"


def test_it_is_strong_only_with_every_step(app):
    question = "How does upload_view reach put_blob?"
    assert pack(question, cwd=app.root).record.match == "strong"
    assert pack(question, budget=300, cwd=app.root).record.match != "strong"
    assert pack("How does upload_view reach put_blob via send_mail?", cwd=app.root).record.match != "strong"
    app.write({"core/jobs.py": "def enqueue(item):\n    item.handler()\n"})
    made = pack(question, cwd=app.root)
    assert made.record.match != "strong"
    assert "the steps between are missing" in made.text


def test_an_example_stands_for_no_end_that_the_product_has(app):
    app.write({"_examples/demo.py": "from storage.disk import put_blob\n\ndef upload_view(r):\n    put_blob(r)\n"})
    assert "4: shrink(item)" in pack("How does upload_view reach put_blob?", cwd=app.root).text


def test_one_end_gets_its_tree(app):
    made = pack("What happens when upload_view runs?", cwd=app.root)
    assert "core/codec.py:3-5 shrink" in made.text
    assert made.record.match != "strong"
