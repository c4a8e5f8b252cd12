"""Renames an identifier in every matching file, as one change that `turnbox undo` can reverse.

turnbox run examples/rename-symbol.py --input '{"from": "getUser", "to": "findUser"}' --dry-run
"""

import re

from arg_sdk import fs

input: dict[str, str]


def rename(old: str, new: str, glob: str) -> dict[str, int]:
    hits = fs.search(old, include=glob, case_sensitive=True)
    word = re.compile(rf"(?<![\w$]){re.escape(old)}(?![\w$])")
    updates, counts = [], {}
    for file in fs.read_many(sorted({hit["path"] for hit in hits})):
        if "error" in file:
            raise OSError(file["error"]["message"])
        content, count = word.subn(lambda _: new, file["content"])
        if count:
            counts[file["path"]] = count
            # With `base_revision`, a file that has changed since it was read stops the whole change.
            updates.append(
                {"path": file["path"], "content": content, "base_revision": file["revision"]}
            )
    fs.write_many(updates)
    return counts


if __name__ == "__main__":
    rename(input["from"], input["to"], input.get("glob", "**/*"))
