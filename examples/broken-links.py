"""Lists the links in Markdown files that lead to no file. It only reads.

turnbox run examples/broken-links.py --access read-only
"""

import re
from os import path
from urllib.parse import unquote, urlsplit

from arg_sdk import fs


def is_broken(page: str, href: str) -> bool:
    url = urlsplit(href)
    target = unquote(url.path)
    # Looking at a path costs no call.
    found = target[1:] if target.startswith("/") else path.join(path.dirname(page), target)
    return not (url.scheme or url.netloc or path.exists(found or "."))


[
    f"{hit['path']}:{hit['line']}: {href}"
    for hit in fs.search("](", include="*.md")
    for href in re.findall(r"\]\(([^)\s]+)", hit["text"])
    if is_broken(hit["path"], href)
]
