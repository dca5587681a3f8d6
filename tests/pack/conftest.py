import json

import pytest


def filler(prefix, count):
    """Functions that have nothing to do with any task."""
    body = "    total = first + second * {0}\n    return round(total / {1}, 3)\n\n\n"
    return "".join(f"def {prefix}_{n}(first, second):\n" + body.format(n, n + 1) for n in range(count))


INVOICE = f'''"""Invoices and their totals."""

from shop.tax import tax_rate


{filler("ledger", 60)}class Invoice:
    """What a customer owes."""

    def __init__(self, lines, country):
        self.lines = lines
        self.country = country

    def subtotal(self):
        return sum(line.price * line.quantity for line in self.lines)

    def apply_discount(self, coupon):
        """Take a coupon off the subtotal."""
        if coupon.expired:
            raise ValueError("this coupon has run out")
        return self.subtotal() - coupon.amount

    def gross(self):
        return self.subtotal() * (1 + tax_rate(self.country))

    def currency(self):
        return "EUR"


{filler("journal", 60)}'''

SHOP = {
    "README.md": "# Shop\n\nSells things.\n\n## Installation\n\nRun the installer twice.\n",
    "shop/invoice.py": INVOICE,
    "shop/tax.py": 'RATES = {"de": 0.19}\n\n\ndef tax_rate(country):\n    return RATES[country]\n',
    "shop/shipping.py": filler("freight", 50) + "def parcel_weight(parcel):\n    return parcel.grams / 1000\n",
    "web/login.ts": "export function checkPassword(user: User, given: string) {\n  return user.hash === given\n}\n",
    "tests/test_invoice.py": "def test_gross(invoice):\n    assert invoice.gross() == 119\n",
}


@pytest.fixture
def shop(repo):
    repo.commit("Open the shop", SHOP)
    repo.pack = lambda *args, **options: json.loads(repo.run("pack", *args, "--format", "json", **options).stdout)
    repo.edit = lambda path, old, new: repo.write({path: repo.read(path).replace(old, new).encode()})
    return repo
