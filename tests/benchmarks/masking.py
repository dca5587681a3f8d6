"""How often masking misses a generated secret, and which lines of real repositories it changes.

    python tests/benchmarks/masking.py [--rules RULES] [--list] GIT_DIRECTORY...

RULES is `ours`, `detect-secrets` (pip install detect-secrets), or the path of gitleaks' config/gitleaks.toml
(pip install google-re2). Nothing is verified, so nothing uses the network. `--list` prints the lines that are masked,
and a sample of likely ones that are not, for labelling.
"""

import argparse
import math
import random
import re
import string
import subprocess
import tempfile
import time
import tomllib
from collections import Counter, defaultdict
from pathlib import Path

from agentpack_git.index import kinds
from agentpack_git.redact import is_credential_file, redact

MENTIONS = "pass(w|phr)|passwd|pwd|secret|token|api.?key|auth|credential|login|://[^ /]*:[^ /]*@"
GIVEN_A_LITERAL = (
    r"(?i)(pass(w|ph)|pwd|secret|auth\b|token|credential|login|api.?key)"
    r"""\w*['"\]]*\s*[=:(,>]+.{0,30}['"][^'" ]{6,}['"]"""
)
LETTERS_AND_DIGITS = string.ascii_letters + string.digits
GENERATORS = {
    "Django's SECRET_KEY": (string.ascii_lowercase + string.digits + "!@#$%^&*(-_=+)", 50),
    "20 characters with signs": (LETTERS_AND_DIGITS + "!#$%&()*+,-./:;<=>?@[]^_{|}~", 20),
    "16 letters and digits": (LETTERS_AND_DIGITS, 16),
    "32 hexadecimal digits": ("0123456789abcdef", 32),
    "44 of base64": (LETTERS_AND_DIGITS + "+/", 44),
}
PLACES = {
    "same line": [
        (".py", "SECRET_KEY = '§'"),
        (".js", 'const dbPassword = "§";'),
        (".json", '{"client_secret": "§"}'),
        (".yml", "db:\n  password: §"),
        (".properties", "spring.datasource.password=§"),
    ],
    "next line": [
        (".py", 'db_password = (\n    "§"\n)'),
        (".js", 'const apiKey =\n  "§";'),
        (".yml", "db:\n  api_key:\n    §"),
    ],
}
SECRETS_PER_PLACE = 100


def ours(suffix, text):
    """Like each rule set: the indices of the lines that it masks, and the text as it is then shown."""
    shown = redact(text)
    return {
        at for at, (old, new) in enumerate(zip(text.split("\n"), shown.split("\n"), strict=True)) if old != new
    }, shown


def detect_secrets_rules():
    from detect_secrets.core import scan
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class
    from detect_secrets.settings import get_settings

    # Verification is a filter that only its command line adds. Public addresses are no secrets.
    plugins = (plugin.__name__ for plugin in get_mapping_from_secret_type_to_class().values())
    get_settings().configure_plugins([{"name": name} for name in plugins if name != "IPPublicDetector"])

    def rules(suffix, text):
        with tempfile.NamedTemporaryFile("w", suffix=suffix, encoding="utf-8") as file:
            file.write(text + "\n")
            file.flush()
            found = list(scan.scan_file(file.name))
        for secret in found:
            text = text.replace(secret.secret_value, "")
        return {secret.line_number - 1 for secret in found}, text

    return rules


def gitleaks_rules(path):
    """Applies its rules as its manual says: keywords, then the pattern, the entropy and the allowlists."""
    import re2

    config = tomllib.loads(Path(path).read_text(encoding="utf-8"))
    patterns = [
        (rule, re2.compile(rule["regex"])) for rule in config["rules"] if "regex" in rule and "path" not in rule
    ]

    def is_allowed(allowlist, targets):
        target = targets[allowlist.get("regexTarget", "secret")]
        if allowlist.get("condition") == "AND":  # These also need a certain path.
            return False
        stopped = any(word in targets["secret"].lower() for word in allowlist.get("stopwords", ()))
        return stopped or any(re2.search(pattern, target) for pattern in allowlist.get("regexes", ()))

    def rules(suffix, text):
        lines, shown, lowered = set(), text, text.lower()
        for rule, pattern in patterns:
            for match in pattern.finditer(text) if any(word in lowered for word in rule.get("keywords", [""])) else ():
                secret = next(filter(None, match.groups()), match[0])
                line = text.count("\n", 0, match.end() - 1)
                shares = [times / len(secret) for times in Counter(secret).values()]
                targets = {"secret": secret, "match": match[0], "line": text.split("\n")[line]}
                if -sum(share * math.log2(share) for share in shares) > rule.get("entropy", 0) and not any(
                    is_allowed(allowlist, targets) for allowlist in (config["allowlist"], *rule.get("allowlists", ()))
                ):
                    lines.add(line)
                    shown = shown.replace(secret, "")
        return lines, shown

    return rules


def score_generated(rules):
    """A secret is masked if no six of its characters are still shown together."""
    draw = random.Random(1)
    for where, places in PLACES.items():
        for name, (alphabet, length) in GENERATORS.items():
            masked = 0
            for suffix, place in places * SECRETS_PER_PLACE:
                secret = "".join(draw.choices(alphabet, k=length))
                shown = rules(suffix, place.replace("§", secret))[1]
                masked += not any(secret[at : at + 6] in shown for at in range(length - 5))
            print(f"{where}, {name}: {masked / len(places) / SECRETS_PER_PLACE:.1%} masked")


def mentions(repository):
    found = subprocess.run(["git", "-C", repository, "grep", "-zInEi", MENTIONS, "HEAD"], capture_output=True).stdout
    for name, line in re.findall(r"(?m)^HEAD:(.*?)\0\d+\0(.{0,399})$", found.decode(errors="replace")):
        if not is_credential_file(name) and kinds.role(name) not in kinds.LAST:
            yield " ".join(line.strip().splitlines()), Path(name).suffix


def score_real(rules, repositories, listing):
    suffixes = dict(mention for repository in repositories for mention in mentions(repository))
    by_suffix = defaultdict(list)
    for line, suffix in sorted(suffixes.items()):
        by_suffix[suffix].append(line)
    started, masked = time.process_time(), []
    for suffix, lines in by_suffix.items():
        # A comment between the lines keeps one from being read as the value of the one before.
        masked += sorted({lines[at // 2] for at in rules(suffix, "\n#\n".join(lines))[0]})
    print(f"{len(masked)} of {len(suffixes)} distinct lines are masked, in {time.process_time() - started:.2f} s")
    if listing:
        left = sorted(line for line in suffixes.keys() - set(masked) if re.search(GIVEN_A_LITERAL, line))
        sample = random.Random(1).sample(left, min(len(left), 150))
        print(*masked, f"A sample of {len(left)} that are not:", *sample, sep="\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="*")
    parser.add_argument("--rules", default="ours")
    parser.add_argument("--list", action="store_true")
    options = parser.parse_args()
    if options.rules == "detect-secrets":
        rules = detect_secrets_rules()
    else:
        rules = ours if options.rules == "ours" else gitleaks_rules(options.rules)
    score_generated(rules)
    score_real(rules, options.repositories, options.list)


if __name__ == "__main__":
    main()
