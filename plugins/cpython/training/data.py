"""Tables, JSON and text."""

import csv
import datetime
import decimal
import io
import json
import re
import statistics
from collections import Counter, defaultdict
from typing import Any

import bs4
import openpyxl
import yaml

CITIES = ["Oslo", "Zürich", "São Paulo", "Nairobi", "Osaka", "Lima", "Perth"]
START = datetime.datetime(2025, 1, 1, tzinfo=datetime.UTC)

orders: list[dict[str, Any]] = [
    {
        "id": f"A-{at:06d}",
        "city": CITIES[at * at % 7],
        "total": round(at * 37 % 9001 / 7, 2),
        "placed": (START + datetime.timedelta(minutes=at * 13)).isoformat(),
        "tags": ["gift", "bulk", "late"][: at % 4],
    }
    for at in range(20_000)
]
for _ in range(3):
    json.loads(json.dumps(orders))
json.dumps(orders[:2000], indent=2)

table = io.StringIO()
writer = csv.DictWriter(table, list(orders[0]))
writer.writeheader()
writer.writerows(orders)
totals = defaultdict(list)
for row in csv.DictReader(io.StringIO(table.getvalue())):
    month = datetime.datetime.fromisoformat(row["placed"]).month
    totals[row["city"].lower(), month].append(float(row["total"]))
    decimal.Decimal(row["total"]) * 3
[statistics.median(values) for values in totals.values()]
orders.sort(key=lambda order: (order["city"], -order["total"]))

log = "\n".join(
    f"{it['placed']} GET /orders/{it['id']}?city={it['city']} {it['total']:.1f} ms" for it in orders
)
words: dict[str, int] = {}
for line in log.splitlines():
    if found := re.match(r"(\S+) (GET|POST) (/[\w/-]+)\S*.*?([\d.]+) ms$", line):
        found.groups()
    for word in line.replace("/", " ").strip().split():
        if not word.startswith("20") and "=" not in word:
            words[word[:5]] = words.get(word[:5], 0) + 1
Counter(re.findall(r"\w+", log)).most_common(5)
re.sub(r"\d{4}", lambda digits: str(int(digits[0]) + 1), log).upper().encode().decode()
report = ""
for word, count in sorted(words.items()):
    report += "%s: %d\n" % (word.ljust(8), count)  # noqa: UP031

yaml.safe_load(yaml.safe_dump(orders[:300]))
page = "".join(f"<li class='c{at % 5}'><a href='/{at}'>item {at}</a></li>" for at in range(1000))
[link.text for link in bs4.BeautifulSoup(page, "html.parser").select("li.c2 a")]
sheet = openpyxl.Workbook().create_sheet()
for order in orders[:3000]:
    sheet.append([order["id"], order["total"]])
for _ in range(300):
    compile(
        "rows = [r for r in load('a.csv') if r['n'] > 3]\nfor r in rows:\n    print(f'{r}')",
        "",
        "exec",
    )
