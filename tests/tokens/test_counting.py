import base64
import hashlib
import os
import random
import string
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import tiktoken
from hypothesis import given, settings
from hypothesis import strategies as st

from agentpack_git import tokens
from agentpack_git.errors import AgentpackError
from agentpack_git.tokens import exact, pieces
from agentpack_git.tokens import vocabulary as storage
from agentpack_git.tokens.exact import RankTable

SOURCES = [path.read_text() for path in sorted(Path(tokens.__file__).parents[1].rglob("*.py"))]
FRAGMENTS = [*"ab AB\t\n\r/='1.\x1c\x85\xa0\u2028éÉǅʰ中ſ\u0301²😀\ud83d\ude00", "  ", "'s", "'LL", "<|endoftext|>"]
TEXTS = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=4), max_size=60).map("".join)


def reference(ranks):
    encoding = tiktoken.Encoding("reference", pat_str=exact.PATTERN, mergeable_ranks=ranks, special_tokens={})
    return lambda text: len(encoding.encode_ordinary(text))


def made_up_ranks():
    """Every byte, then random joins of earlier tokens. Many span the ends of pieces, so a wrong cut shows."""
    rng = random.Random(0)
    made = [bytes([byte]) for byte in "".join(FRAGMENTS).encode("utf-8", "replace")]
    for _ in range(6000):
        made.append(rng.choice(made[:150]) + rng.choice(made[:100]))
    return {token: rank for rank, token in enumerate(dict.fromkeys([*(bytes([byte]) for byte in range(256)), *made]))}


RANKS = made_up_ranks()
CONTENT = b"".join(b"%s %d\n" % (base64.b64encode(token), rank) for token, rank in RANKS.items())
made_up_count = reference(RANKS)


@pytest.fixture
def place(home, monkeypatch):
    """Where the made-up vocabulary belongs. It passes for the real one."""
    monkeypatch.setattr(storage, "SHA256", hashlib.sha256(CONTENT).hexdigest())
    return home / ".cache" / "agentpack" / storage.FILE_NAME


@pytest.fixture
def installed(place):
    storage.store(place, CONTENT)
    return place


@pytest.fixture
def real_count(vocabulary):
    """tiktoken's own o200k_base, from its own loader."""
    assert tokens.vocabulary_path(), "tiktoken would download what is missing"
    encoding = tiktoken.get_encoding("o200k_base")
    return lambda text: len(encoding.encode(text, disallowed_special=()))


def as_new_process():
    tokens._exact_counter.cache_clear()
    return tokens.counter()


@pytest.mark.parametrize("block", [pieces.BLOCK, 8])
def test_exact_counts_equal_tiktoken_on_a_made_up_vocabulary(installed, monkeypatch, block):
    monkeypatch.setattr(pieces, "BLOCK", block)
    counter = tokens.counter()

    @settings(max_examples=300)
    @given(TEXTS)
    def check(text):
        if not any(slack for _, slack in pieces.blocks(text)):
            assert counter.count(text) == made_up_count(text)

    assert (counter.name, counter.exact) == ("o200k_base", True)
    check()


def test_exact_counts_equal_o200k_base(real_count):
    @settings(max_examples=300)
    @given(TEXTS)
    def check(text):
        assert tokens.counter().count(text) == real_count(text)

    check()
    assert tokens.counter().count("".join(SOURCES)) == real_count("".join(SOURCES))


def test_long_pieces_and_large_texts_are_exact(installed, monkeypatch):
    text = "".join(random.Random(0).choices("ab", k=3000)) + "=" * 999 + " " * 500 + "".join(SOURCES[:9])
    assert tokens.counter().count(text) == made_up_count(text)
    monkeypatch.setattr(exact, "LARGE_TEXT", 100)
    assert tokens.counter().count(text) == made_up_count(text)


@pytest.mark.parametrize("unit", ["a", " ", "/\n"])
def test_an_endless_piece_errs_slightly_high(installed, unit):
    text = unit * 20_000
    assert 0 <= tokens.counter().count(text) - made_up_count(text) <= 10


def test_the_environment_is_read_at_each_call(installed, monkeypatch, tmp_path):
    assert tokens.vocabulary_path() == installed
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert tokens.vocabulary_path() is None
    assert (tokens.counter().name, tokens.counter().exact) == ("estimate", False)
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(installed.parent))
    assert tokens.counter().exact


def test_a_damaged_vocabulary_means_the_estimate(installed):
    assert tokens.counter().exact
    installed.write_bytes(CONTENT[:-9])
    assert not tokens.counter().exact
    assert tokens.vocabulary_path() is None


def test_the_vocabulary_is_verified_once(installed, monkeypatch):
    tokens.counter()
    monkeypatch.delattr(storage, "is_genuine")
    monkeypatch.delattr(RankTable, "from_vocabulary")
    assert as_new_process().exact


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:5000], lambda data: data[:-3] + b"???", lambda data: b"\xff" * len(data)],
)
def test_a_damaged_table_is_rebuilt(installed, damage):
    tokens.counter()
    (table,) = installed.parent.glob("*.table")
    intact = table.read_bytes()
    table.write_bytes(damage(intact))
    assert as_new_process().count(SOURCES[0]) == made_up_count(SOURCES[0])
    assert table.read_bytes() == intact


def test_counts_are_exact_where_the_table_cannot_be_stored(installed, monkeypatch):
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(installed.parent))
    monkeypatch.setenv("XDG_CACHE_HOME", str(installed))
    assert tokens.counter().count(SOURCES[0]) == made_up_count(SOURCES[0])


def test_threads_may_build_and_count_at_once(installed):
    with ThreadPoolExecutor(6) as pool:
        counts = list(pool.map(lambda text: tokens.counter().count(text), SOURCES[:12]))
    assert counts == list(map(made_up_count, SOURCES[:12]))
    assert len(list(installed.parent.iterdir())) == 2


def test_counting_loads_nothing_heavy(vocabulary):
    script = "import sys; from agentpack_git.tokens import counter; print(counter().count('héllo 中'), *sys.modules)"
    count, *modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert count == "3"
    assert {"tiktoken", "regex", "urllib.request"}.isdisjoint(modules)


@given(TEXTS)
def test_the_estimate_takes_any_text(text):
    assert bool(text) <= tokens.counter().count(text) <= 4 * len(text) + 1


def test_the_estimate_adds_up_over_lines():
    lines = [line + "\n" for line in "".join(SOURCES).split("\n") if line]
    count = tokens.counter().count
    assert sum(map(count, lines)) == pytest.approx(count("".join(lines)), rel=0.03)


def test_the_estimate_is_a_little_high_on_code(real_count, monkeypatch):
    monkeypatch.delenv("TIKTOKEN_CACHE_DIR")
    ratios = sorted(tokens.counter().count(text) / real_count(text) for text in SOURCES if len(text) > 2500)
    assert ratios[len(ratios) // 100] >= 1
    assert ratios[len(ratios) // 2] <= 1.1


@pytest.mark.parametrize(
    "parts",
    [
        *["0123456789abcdef", string.ascii_letters + string.digits + "+/", string.digits + ". ", string.printable],
        *[string.ascii_lowercase + "  ", "😀🎉🚀🧪🫠", "設定檔案讀取失敗請重試", "абвгдежзиклмнопрст  "],
        ["ka", "zu", "mo", "Ri", "vex", "_", " "],
        [" Abhängigkeiten", " werden", " überprüft", " Fehlerbehandlungsroutine", " die", "."],
        [" asetustiedostoa", " ei", " löytynyt", " käyttäjän", " kotihakemistosta", "."],
    ],
    ids=ascii,
)
def test_the_estimate_is_high_on_unusual_text(real_count, monkeypatch, parts):
    monkeypatch.delenv("TIKTOKEN_CACHE_DIR")
    text = "".join(random.Random(0).choices(parts, k=3000))
    assert 1 <= tokens.counter().count(text) / real_count(text) < 3


class Mirror(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        with suppress(OSError):
            if self.path == "/drip":
                self.wfile.write(b"HTTP/1.0 200 OK\r\nX-Slow: ")
                while not self.server.closing.wait(0.02):
                    self.wfile.write(b".")
                return
            body = {"/good": CONTENT, "/wrong": b"<html>", "/huge": bytes(storage.SIZE_LIMIT + 1)}.get(self.path)
            self.send_response(200 if body else 404)
            self.end_headers()
            self.wfile.write(body or b"")

    def log_message(self, *arguments):
        pass


@pytest.fixture
def mirror(place, monkeypatch):
    """Allows the fetch, from a server on loopback only."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Mirror)
    server.requests, server.closing = 0, threading.Event()
    server.offer = lambda name: monkeypatch.setenv(
        "AGENTPACK_VOCABULARY_URL", f"http://127.0.0.1:{server.server_port}/{name}"
    )
    server.offer("good")
    for name in ["AGENTPACK_OFFLINE", *(name for name in os.environ if name.lower().endswith("_proxy"))]:
        monkeypatch.delenv(name)
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    yield server
    server.closing.set()
    server.shutdown()
    server.server_close()


def test_only_fetch_downloads_and_only_once(mirror, place):
    storage.store(place, b"damaged")
    assert not tokens.counter().exact and mirror.requests == 0
    assert tokens.fetch_vocabulary() == tokens.fetch_vocabulary() == place
    assert tokens.counter().exact and mirror.requests == 1


def test_offline_forbids_the_fetch(mirror, monkeypatch):
    monkeypatch.setenv("AGENTPACK_OFFLINE", "1")
    with pytest.raises(AgentpackError, match="AGENTPACK_OFFLINE"):
        tokens.fetch_vocabulary()
    assert mirror.requests == 0


@pytest.mark.parametrize(
    ("name", "timeout", "message"),
    [("wrong", 30, "checksum"), ("huge", 30, "too large"), ("absent", 30, "Not Found"), ("drip", 0.2, "within 0.2 s")],
)
def test_a_bad_download_leaves_nothing(mirror, place, name, timeout, message):
    mirror.offer(name)
    with pytest.raises(AgentpackError, match=message) as caught:
        tokens.fetch_vocabulary(timeout)
    assert "git agentpack init" in caught.value.hint
    assert not place.parent.exists()


def test_a_malformed_url_or_an_unwritable_folder_is_an_error(mirror, monkeypatch, home):
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(home / ".gitconfig"))
    with pytest.raises(AgentpackError, match="cannot write"):
        tokens.fetch_vocabulary()
    monkeypatch.setenv("AGENTPACK_VOCABULARY_URL", "nonsense")
    with pytest.raises(AgentpackError, match="cannot fetch"):
        tokens.fetch_vocabulary()
