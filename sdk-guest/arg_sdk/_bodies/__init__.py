"""What stands behind each method that `arg_sdk` declares."""

from . import actions, fs, path
from .fetch import fetch
from .formats import Archives, csv, diff, gzip, html, image, toml, xml, yaml
from .methods import Unsupported, auth, chat, code, documents, servers, store, turn, workspace
from .tables import sqlite, xlsx

tar, zip = Archives("tar"), Archives("zip")
tools = actions.Tool("")
db, host, integrations, ui = map(Unsupported, ["db", "host", "integrations", "ui"])

__all__ = [
    "actions",
    "auth",
    "chat",
    "code",
    "csv",
    "db",
    "diff",
    "documents",
    "fetch",
    "fs",
    "gzip",
    "host",
    "html",
    "image",
    "integrations",
    "path",
    "servers",
    "sqlite",
    "store",
    "tar",
    "toml",
    "tools",
    "turn",
    "ui",
    "workspace",
    "xlsx",
    "xml",
    "yaml",
    "zip",
]
