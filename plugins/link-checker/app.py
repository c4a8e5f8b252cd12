"""Finds the links in Markdown files that lead to no file, or to no heading."""

import os
import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from typing import Annotated, TypedDict
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt
from markdown_it.token import Token
from turnbox import Plugin, workspace

plugin = Plugin("link-checker", "0.1.0", capabilities=["read"])
markdown = MarkdownIt("commonmark").enable("table")


class Broken(TypedDict):
    path: str
    line: int
    link: str
    problem: str


class Report(TypedDict):
    checked: Annotated[int, "How many links lead inside the workspace. Others are not followed."]
    broken: list[Broken]


def parse_all(paths: list[str]) -> dict[str, list[Token]]:
    """Leaves out any file that is not text."""
    texts = zip(paths, workspace.read_many(paths), strict=True)
    return {path: markdown.parse(text) for path, text in texts if isinstance(text, str)}


def links(tokens: list[Token]) -> Iterator[tuple[int, str]]:
    line = 1
    for block in tokens:
        line = block.map[0] + 1 if block.map else line
        for token in block.children or []:
            if token.type in ("link_open", "image"):
                yield line, str(token.attrs.get("href", token.attrs.get("src")))
            line += token.type in ("softbreak", "hardbreak")


def anchors(tokens: list[Token]) -> set[str]:
    """Headings as GitHub names them, and the ids in any HTML."""
    found, seen = {""}, Counter[str]()
    for index, block in enumerate(tokens):
        if block.type in ("html_block", "inline"):
            found.update(re.findall(r"""\b(?:id|name)=["']([^"']+)""", block.content.lower()))
        if block.type == "heading_open":
            parts = tokens[index + 1].children or []
            text = "".join(part.content for part in parts if part.type in ("text", "code_inline"))
            slug = re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-")
            found.add(f"{slug}-{seen[slug]}" if seen[slug] else slug)
            seen[slug] += 1
    return found


def destination(path: str, link: str) -> tuple[str, str] | None:
    """The file and the anchor that a link in `path` names, unless it leads to the web."""
    if re.match(r"[a-zA-Z][\w+.-]*:|//", link):
        return None
    url = urlsplit(link)
    target = posixpath.join(posixpath.dirname(path), unquote(url.path)) if url.path else path
    return posixpath.normpath(target).lstrip("/") or ".", unquote(url.fragment).lower()


@plugin.tool
def check_links(glob: Annotated[str, "The Markdown files to check."] = "**/*.md") -> Report:
    """Finds the links and images in Markdown files that lead to no file, or to no heading."""
    documents = parse_all(workspace.glob(glob))
    local = [
        (path, line, link, *to)
        for path, tokens in documents.items()
        for line, link in links(tokens)
        if (to := destination(path, link))
    ]
    targets = {target for *_, target, _ in local}
    missing = {target for target in targets if not os.path.exists(target)}
    documents |= parse_all([each for each in targets - documents.keys() if each.endswith(".md")])
    headings = {path: anchors(tokens) for path, tokens in documents.items()}

    broken: list[Broken] = []
    for path, line, link, target, anchor in local:
        if target in missing or (target in headings and anchor not in headings[target]):
            problem = "no such file" if target in missing else "no such heading"
            broken.append({"path": path, "line": line, "link": unquote(link), "problem": problem})
    return {"checked": len(local), "broken": broken}


Tools = plugin.exports()
