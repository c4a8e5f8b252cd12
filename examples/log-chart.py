"""Counts the errors of each day in logs/, gzipped or not, draws errors.png, and shows that to the model.

turnbox run examples/log-chart.py
"""

import gzip
import re
from collections import Counter
from pathlib import Path

from arg_sdk import fs, image

errors: Counter[str] = Counter()
for file in fs.read_many(fs.glob("logs/**/*.{log,gz}"), encoding="bytes"):
    if "error" in file:
        raise OSError(file["error"]["message"])
    data = gzip.decompress(file["content"]) if file["path"].endswith(".gz") else file["content"]
    text = data.decode("utf-8-sig", "replace")
    errors.update(re.findall(r"^(\d{4}-\d\d-\d\d).*\bERROR\b", text, re.MULTILINE))

days = sorted(errors.items())
bars = ""
for row, (day, count) in enumerate(days):
    y, width = 10 + row * 24, 400 * count / max(errors.values())
    bars += f"""<text x="10" y="{y + 14}">{day}</text>
        <rect x="100" y="{y}" width="{width}" height="18" fill="firebrick"/>
        <text x="{106 + width}" y="{y + 14}">{count:,}</text>"""
chart = image.from_svg(
    f"""<svg xmlns="http://www.w3.org/2000/svg" width="580" height="{14 + len(days) * 24}">
    <rect width="100%" height="100%" fill="white"/>{bars}</svg>"""
)
Path("errors.png").write_bytes(chart)
image.show(chart)

dict(days)
