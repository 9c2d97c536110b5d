"""A small project with a past, a change to review and a report to place."""

from tests.support.repos import Repo

RETRY = '''"""Waiting between attempts."""

import random

MAX_DELAY = 60


def retry_delay(attempt, base=0.5):
    delay = base * 2 ** attempt
    return delay + random.random()


def should_retry(status):
    return status >= 500
'''

INVOICE = """class Invoice:
    def __init__(self, lines):
        self.lines = lines

    def total_with_discount(self, coupon):
        if coupon.percent > 100:
            raise ValueError("coupon discount exceeds the invoice total")
        total = sum(line.price * line.quantity for line in self.lines)
        return total * (100 - coupon.percent) / 100
"""

CART = """package com.example.shop;

import java.util.ArrayList;
import java.util.List;

public class Cart {
    private final List<String> items = new ArrayList<>();

    public void addItem(String item) {
        items.add(item);
    }
}
"""

OTHERS = {
    f"shop/{noun}.py": f"def {verb}_{noun}({noun}):\n    return {noun}.{verb}()\n"
    for noun, verb in [
        *(("email", "send"), ("stock", "reserve"), ("parcel", "ship"), ("user", "register")),
        *(("search", "rank"), ("image", "resize"), ("session", "expire"), ("report", "export")),
    ]
}

CART_PATH = "src/main/java/com/example/shop/Cart.java"

# Replaces line 9 of shop/retry.py with lines 9 to 13.
NEW_DELAY = """    if attempt > 32:
        attempt = 32
    delay = base * (1 << attempt)
    if delay > MAX_DELAY:
        delay = MAX_DELAY - base
"""
NEW_DELAY_LINES = range(9, 14)

LOUD = "review: {threshold: 0}"

TITLE = "total_with_discount raises ValueError for a full coupon"
BODY = """Checking out with a 100.5% coupon crashes:

```
Traceback (most recent call last):
  File "/srv/app/shop/invoice.py", line 7, in total_with_discount
ValueError: coupon discount exceeds the invoice total
```
"""


class Shop(Repo):
    def __init__(self, path):
        super().__init__(path)
        files = {"shop/retry.py": RETRY, "shop/invoice.py": INVOICE, CART_PATH: CART, **OTHERS}
        self.commit("Open the shop", files)
        self.fix = self.edit(
            "Fix overflow after 32 attempts",
            "shop/retry.py",
            "2 ** attempt",
            "2 ** min(attempt, 32)",
            days_later=20,
        )

    def fix_parts(self, paths):
        """Add these files to main, each with a fix. Gives rewrites of the fixed lines."""

        def parts(formula):
            text = "def price_{0}(order):\n    return order.total_of_part_{0} {1}\n"
            return {path: text.format(n, formula) for n, path in enumerate(paths)}

        self.git("checkout", "--quiet", "main")
        self.commit("Price the parts", parts("* 2"))
        self.commit("Fix the prices", parts("* 3"))
        return parts("* 3 + order.fee")

    def propose(self, branch="faster-retries", files=()):
        """Commit a rewrite of the fixed line on a new branch, and stay there."""
        self.git("checkout", "--quiet", "-b", branch, "main")
        self.write(dict(files))
        old = "    delay = base * 2 ** min(attempt, 32)\n"
        return self.edit("Cap the delay", "shop/retry.py", old, NEW_DELAY)
