"""Fit the token estimate, or measure it against o200k_base. Needs the vocabulary, and numpy to fit.

    python tests/benchmarks/fit_estimate.py fit CLONE...       # rewrites agentpack_git/tokens/estimate.bin
    python tests/benchmarks/fit_estimate.py measure CLONE...   # use clones that it was not fitted on

Any folder of text will do for a clone. `measure` also checks the exact counter against tiktoken on every sample.

The shipped model was fitted on Alamofire, cli/cli, flask, gson, jq, leveldb, monolog, mypy, pylint, rubocop, sphinx
(whose translations supply other languages), sympy, tokio and vite.
"""

import argparse
import base64
import random
import statistics
import string
import sys
import uuid
from collections import Counter
from pathlib import Path

import tiktoken

from agentpack_git import tokens
from agentpack_git.text import decode, is_binary
from agentpack_git.tokens import estimate, exact, pieces
from agentpack_git.tokens.estimate import FILTER_BITS, SHAPES, TRIPLES, UNIT, Estimate, PieceCosts
from agentpack_git.tokens.exact import RankTable

COMMON_PIECES = 29_000
"""Fills the filter to about 0.7% false positives."""
MARGIN = 1.2
"""Standard deviations of the fit's error that are added to each uncertain word."""
SLOPE_MARGIN = 1.04
RIDGE = 3.0
BYTES_PER_FOLDER = 5_000_000


def read_texts(folder):
    paths = sorted(path for path in folder.rglob("*") if ".git" not in path.parts and path.is_file())
    random.Random(0).shuffle(paths)
    texts, size = {}, 0
    for path in paths:
        data = path.read_bytes()[:100_000]
        if data.strip() and not is_binary(data):
            texts[path.relative_to(folder).as_posix()] = decode(data)
            size += len(data)
        if size > BYTES_PER_FOLDER:
            break
    return texts


def noise(rng, size):
    """Kinds of text in which no word is known."""

    def words(alphabet, longest):
        return " ".join("".join(rng.choices(alphabet, k=rng.randint(2, longest))) for _ in range(size))

    def span(first, last):
        return [chr(code) for code in range(first, last + 1)]

    syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
    return {
        "hashes": "\n".join(rng.randbytes(20).hex() for _ in range(size // 4)),
        "uuids": "\n".join(str(uuid.UUID(bytes=rng.randbytes(16))) for _ in range(size // 4)),
        "base64": base64.encodebytes(rng.randbytes(size * 6)).decode(),
        "base32": base64.b32encode(rng.randbytes(size * 3)).decode(),
        "numbers": ", ".join(str(rng.uniform(-1e4, 1e4)) for _ in range(size)),
        "lower case": words(string.ascii_lowercase, 14),
        "upper case": words(string.ascii_uppercase, 14),
        "mixed case": words(string.ascii_letters, 14),
        "printable": words(string.printable[:94], 30),
        "punctuation": words(string.punctuation, 8),
        "syllables": words(syllables, 5),
        "identifiers": words([*syllables, *map(str.title, syllables[::3]), *"___..("], 8),
        "dna": words("ACGT", 60),
        "emoji": words(span(0x1F300, 0x1F64F), 3),
        "han": words(span(0x4E00, 0x9FA5), 8),
        "hangul": words(span(0xAC00, 0xD7A3), 4),
        "cyrillic": words(span(0x430, 0x44F), 10),
        "white space": words(" \t\n\rx", 12),
    }


def choose_common(ranks, counts):
    """The tokens most likely to be met: early in the vocabulary, or seen in several of the folders."""
    spread = Counter(piece for count in counts for piece in count)
    worth = {}
    for token, rank in ranks.items():
        try:
            piece = token.decode()
        except UnicodeDecodeError:
            continue
        if piece.isascii():
            if not piece.isdigit():
                worth[piece] = (0.3 + spread[piece]) ** 1.5 / (rank + 2000) * (1 if any(map(str.isalpha, piece)) else 4)
        elif len(piece) == 1:
            worth[piece] = 1
        elif len(piece) <= estimate.LONGEST_PART:
            worth[piece] = 0.5 / (rank + 2000)
    bits = bytearray(FILTER_BITS // 8)
    for piece in sorted(worth, key=worth.get, reverse=True)[:COMMON_PIECES]:
        for bit in estimate.filter_bits(piece):
            bits[bit >> 3] |= 1 << (bit & 7)
    return bytes(bits)


def fit_triples(words, target, weight):
    """Ridge regression by conjugate gradients. A triple never seen keeps the price of a random letter."""
    import numpy as np

    indexes = [estimate.triples(letters) for letters in words]
    rows = np.repeat(np.arange(len(words)), [len(row) for row in indexes])
    columns = np.concatenate(indexes)

    def score(values):
        return np.bincount(rows, values[columns], len(words))

    def gather(errors):
        return np.bincount(columns, (weight * errors)[rows], TRIPLES)

    values = np.full(TRIPLES, 0.55)
    direction = residual = gather(target - score(values))
    for _ in range(150):
        pushed = gather(score(direction)) + RIDGE * direction
        step = residual @ residual / (direction @ pushed)
        values = values + step * direction
        previous, residual = residual, residual - step * pushed
        direction = residual + residual @ residual / (previous @ previous) * direction
    values = np.clip(np.round(values * UNIT), -128, 127)
    return values, score(values) / UNIT


def fit(encoding, ranks, folders):
    import numpy as np

    counts = [Counter(pieces.split("\n".join(read_texts(folder).values()))) for folder in folders]
    bits = choose_common(ranks, counts)
    model = PieceCosts(bits)
    weights = Counter()
    for count in [*counts, Counter(pieces.split("\n".join(noise(random.Random(1), 6000).values())))]:
        weights.update({piece: min(times, 100) ** 0.5 for piece, times in count.items()})

    samples = []
    for piece, weight in weights.items():
        prefix, letters = ("", piece) if piece[0].isalpha() else (piece[0], piece[1:])
        if piece.isascii() and letters.isalpha() and len(letters) < 40 and not model.is_common(piece):
            samples.append((letters, model.shape(prefix, letters), len(encoding.encode_ordinary(piece)), weight))
    words, *columns = zip(*samples, strict=True)
    shapes, target, weight = map(np.array, columns)

    # The triples explain what the shapes leave over, and the reverse, in turns.
    bases, slopes, errors = np.zeros(SHAPES), np.ones(SHAPES), np.ones(SHAPES)
    for _ in range(2):
        values, scores = fit_triples(words, target - bases[shapes], weight * np.where(shapes % 2, 0.2, 1))
        for shape in range(SHAPES):
            chosen = shapes == shape
            if chosen.sum() >= 50:
                x, y, w = scores[chosen], target[chosen], weight[chosen]
                slopes[shape], bases[shape] = np.polyfit(x, y, 1, w=w**0.5)
                errors[shape] = np.average((bases[shape] + slopes[shape] * x - y) ** 2, weights=w) ** 0.5
    numbers = np.concatenate([values, (bases + MARGIN * errors) * UNIT / 4, slopes * SLOPE_MARGIN * UNIT])
    estimate.MODEL_PATH.write_bytes(bits + np.clip(np.round(numbers), -128, 127).astype(np.int8).tobytes())
    print(f"fitted on {len(words)} uncommon words")


def pack_like(rng, texts):
    """Runs of lines from a few files under Markdown headers, for 500 to 24,000 tokens."""
    size = 4 * 500 * 48 ** rng.random()
    share = size / rng.randint(1, 8)
    text = ""
    while len(text) < size:
        path, content = rng.choice(texts)
        start = content.rfind("\n", 0, rng.randint(0, max(0, len(content) - int(share)))) + 1
        text += f"## {path} (symbols)\n```{Path(path).suffix[1:]}\n{content[start : start + int(share)]}\n```\n\n"
    return text


def measure(encoding, folders, samples):
    guess, counter = Estimate(PieceCosts.shipped()), tokens.counter()

    def ratio(text):
        truth = len(encoding.encode_ordinary(text))
        assert counter.count(text) == truth, text
        return guess.count(text) / truth

    def report(name, ratios):
        under = sum(value < 1 for value in ratios)
        figures = f"{min(ratios):6.3f} {statistics.median(ratios):6.3f} {max(ratios):6.3f}"
        print(f"{name:36} {len(ratios):7} {under:5} {figures}")

    print(f"{'estimate / o200k_base':36} samples under  least median   most")
    rng = random.Random(2)
    everything = []
    for folder in folders:
        texts = list(read_texts(folder).items())
        ratios = [ratio(pack_like(rng, texts)) for _ in range(samples)]
        report(folder.name, ratios)
        everything += ratios
    report("all folders", everything)
    rounds = [noise(rng, 200) for _ in range(10)]
    for kind in rounds[0]:
        report(f"random {kind}", [ratio(texts[kind]) for texts in rounds])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("action", choices=["fit", "measure"])
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--samples", type=int, default=200, help="for each folder")
    arguments = parser.parse_args()
    path = tokens.vocabulary_path() or sys.exit("set TIKTOKEN_CACHE_DIR to a folder that holds o200k_base")
    ranks = RankTable.from_vocabulary(path.read_bytes()).as_dict()
    encoding = tiktoken.Encoding("o200k_base", pat_str=exact.PATTERN, mergeable_ranks=ranks, special_tokens={})
    if arguments.action == "fit":
        fit(encoding, ranks, arguments.folders)
    else:
        measure(encoding, arguments.folders, arguments.samples)


if __name__ == "__main__":
    main()
