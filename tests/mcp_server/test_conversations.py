"""Whose task a connection works on. Subagents share it and it outlives a compaction, so it withholds no code."""

INVOICE = "def invoice_total(lines):\n    total = sum(lines)\n    return int(total)\n\n\n" + "".join(
    f"def other_{n}(first, second):\n    return first * {n} + second\n\n\n" for n in range(40)
)
TAX = "def tax_rate(country):\n    rates = {'de': 19}\n    return rates[country]\n"
TASK = "invoice_total and tax_rate must round"


def test_code_is_always_sent_and_two_servers_keep_their_tasks(repo, connect):
    repo.commit("Start", {"invoice.py": INVOICE, "tax.py": TAX, "login.py": "def login(user):\n    return user.name\n"})
    with connect(repo.root) as one, connect(repo.root) as other:
        first = one.call("pack_context", task=TASK)
        assert "return int(total)" in first and "return rates[country]" in first

        assert "return user.name" in other.call("retrieve_context", path="login.py")
        assert "return user.name" in other.call("pack_context", task="fix the login of a user")

        repo.commit("Shift", {"invoice.py": "import math\n\n" + INVOICE, "tax.py": TAX.replace("19", "20")})
        again = one.call("pack_context")
        assert TASK in again
        assert "return int(total)" in again and "{'de': 20}" in again
        assert "return int(total)" in repo.read(".agentpack/context.md")
        assert "return int(total)" in one.call("retrieve_context", path="invoice.py:3-5")

        assert "fix the login of a user" in other.call("pack_context")
        assert "return int(total)" in other.call("pack_context", task=TASK)
