"""Compares a bank's CSV with the books' spreadsheet, and writes what differs to differences.xlsx.

Each has the columns `reference` and `amount`.
turnbox run examples/reconcile.py --input '{"bank": "bank.csv", "books": "books.xlsx"}'
"""

from collections.abc import Iterable
from decimal import Decimal
from typing import Any

from arg_sdk import csv, fs, xlsx

input: dict[str, str]


def totals(entries: Iterable[dict[str, Any]]) -> dict[str, Decimal]:
    sums: dict[str, Decimal] = {}
    for entry in entries:
        reference = str(entry["reference"]).strip()
        sums[reference] = sums.get(reference, Decimal(0)) + Decimal(str(entry["amount"] or 0))
    return sums


header, *rows = xlsx.read(fs.read_bytes(input["books"]))[0]["rows"]
books = totals(dict(zip(map(str, header), row, strict=False)) for row in rows if any(row))
bank = totals(csv.parse(fs.read_bytes(input["bank"])))

gaps = {
    name: round(bank.get(name, Decimal(0)) - books.get(name, Decimal(0)), 2)
    for name in bank | books
}
differences = [
    {"reference": name, "bank": bank.get(name), "books": books.get(name), "difference": gap}
    for name, gap in sorted(gaps.items(), key=lambda item: -abs(item[1]))
    if gap
]

total = ["Total", None, None, {"formula": f"SUM(D1:D{len(differences) + 1})"}]
columns = ["reference", "bank", "books", "difference"]
sheet = {"name": "Differences", "columns": columns, "rows": [*differences, total]}
fs.write("differences.xlsx", xlsx.write([sheet]))

differences
