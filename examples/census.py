"""Counts the lines of each kind of source file, writes them to census.md, and reports the totals.

turnbox run examples/census.py
"""

from collections import Counter
from pathlib import Path

from arg_sdk import fs
from tabulate import tabulate

LANGUAGES = {
    ".c": "C",
    ".go": "Go",
    ".js": "JavaScript",
    ".py": "Python",
    ".rs": "Rust",
    ".ts": "TypeScript",
    ".wit": "WIT",
}

files: Counter[str] = Counter()
lines: Counter[str] = Counter()
for file in fs.read_many(fs.glob(f"**/*{{{','.join(LANGUAGES)}}}")):
    if "content" in file:
        language = LANGUAGES[Path(file["path"]).suffix]
        files[language] += 1
        lines[language] += len(file["content"].rstrip().split("\n"))

rows = [(language, files[language], count) for language, count in lines.most_common()]
table = "".join(f"| {language} | {count} | {total:,} |\n" for language, count, total in rows)
Path("census.md").write_text(f"| Language | Files | Lines |\n|---|---|---|\n{table}")
print(tabulate(rows, headers=["Language", "Files", "Lines"]))

f"Counted {files.total()} files into census.md."
