"""Tokens that are known by their form, wherever they stand."""

import re
from collections.abc import Iterator

from agentpack_git.redact.values import Span

_FORMS = {
    # What each begins with, and the pattern of the rest.
    "AKIA": r"[A-Z0-9]{16}\b",  # AWS
    "ASIA": r"[A-Z0-9]{16}\b",
    "ghp_": r"[A-Za-z0-9]{20,}",  # GitHub
    "gho_": r"[A-Za-z0-9]{20,}",
    "ghu_": r"[A-Za-z0-9]{20,}",
    "ghs_": r"[A-Za-z0-9]{20,}",
    "ghr_": r"[A-Za-z0-9]{20,}",
    "github_pat_": r"\w{22,}",
    "glpat-": r"[\w-]{20,}(?:\.[\w-]+)*",  # GitLab
    "glptt-": r"[\w-]{20,}",
    "gldt-": r"[\w-]{20,}",
    "glrt-": r"[\w-]{20,}",
    "xox": r"[abeoprs]-\d[\w-]{9,}",  # Slack
    "xapp-": r"\d-[\w-]{16,}",
    "sk_live_": r"[A-Za-z0-9]{16,}",  # Stripe
    "sk_test_": r"[A-Za-z0-9]{16,}",
    "rk_live_": r"[A-Za-z0-9]{16,}",
    "rk_test_": r"[A-Za-z0-9]{16,}",
    "whsec_": r"[A-Za-z0-9+/=]{24,}",
    "sk-": r"(?:(?:ant|proj|svcacct|admin|or-v1)-[\w-]{20,}|[A-Za-z0-9]{20,})",  # Anthropic, OpenAI, OpenRouter
    "gsk_": r"[A-Za-z0-9]{40,}",  # Groq
    "xai-": r"[A-Za-z0-9]{40,}",
    "AIza": r"[\w-]{30,}",  # Google
    "GOCSPX-": r"[\w-]{20,}",
    "ya29.": r"[\w.-]{20,}",
    "npm_": r"[A-Za-z0-9]{30,}",
    "pypi-": r"(?:AgE[\w-]{20,}|[A-Za-z0-9]{40}[\w-]*)",
    "rubygems_": r"[0-9a-f]{48}",
    "hf_": r"[A-Za-z0-9]{30,}",  # Hugging Face
    "SG.": r"[\w-]{20,}\.[\w-]{20,}",  # SendGrid
    "shpat_": r"[0-9a-f]{32}",  # Shopify
    "dop_v1_": r"[0-9a-f]{64}",  # DigitalOcean
    "dckr_pat_": r"[\w-]{20,}",  # Docker Hub
    "dapi": r"[0-9a-f]{32}\b",  # Databricks
    "hvs.": r"[\w-]{24,}",  # Vault
    "lin_api_": r"[A-Za-z0-9]{32,}",  # Linear
    "ATATT3": r"[\w=-]{40,}",  # Atlassian
    "AGE-SECRET-KEY-": r"1[A-Z0-9]{50,}",
    "eyJ": r"[\w-]{8,2000}+\.(?:eyJ[\w-]*|[\w-]{8,})(?:\.[\w-]+)*",  # JWT
    "MII": r"[A-Za-z0-9+/]{3}IBA[AD][A-Za-z0-9+/=]{60,}",  # A private key without its armour
}

_RUN_BYTES = b"abcdefghijklmnopqrstuvwxyz0123456789_-+"
_RUNS = bytes(ord("a") if byte in _RUN_BYTES else ord(" ") for byte in range(256))
# Spelled out, since `re` searches quickly only for a literal beginning.
_LONG_RUN = b"a" * 16 + b"+"
_LEAD = len("ya29.")


def find(text: str, folded: bytes) -> Iterator[Span]:
    # Every form has a long unbroken run, and such runs are a small part of any code.
    runs = re.finditer(_LONG_RUN, folded.translate(_RUNS))
    suspects = " ".join([text[max(0, run.start() - _LEAD) : run.end()] for run in runs])
    if not suspects:
        return
    for prefix, rest in _FORMS.items():
        if prefix in suspects:
            start = re.escape(prefix)
            # It begins a word, perhaps after an escape such as \n or %3D.
            pattern = rf"(?a){start}(?:(?<![A-Za-z0-9]{start})|(?<=\\[nrt]{start})|(?<=%[0-9A-F]{{2}}{start})){rest}"
            for match in re.finditer(pattern, text):
                if not re.search(r"(?i)[_.-]x{12,}$", match[0][-300:]):
                    yield match.span()
