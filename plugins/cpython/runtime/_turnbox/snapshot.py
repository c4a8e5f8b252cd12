"""What is done once, before the snapshot is taken, so that no run has to."""

import _sitebuiltins
import builtins
import hashlib
import hmac
import importlib
import io
import mimetypes
import os
import sys
import tempfile
import zoneinfo

import _native
import arg_sdk
from arg_sdk._values import WORKSPACE, Plain

from . import clock, failure, files, imports, resources, script, tasks

#: These cost a run nothing to import. Any other is run when it is imported.
IMPORTED = """
    _strptime argparse array base64 bisect bs4 calendar collections configparser contextlib copy csv
    dataclasses datetime dateutil.parser dateutil.relativedelta dateutil.rrule dateutil.tz decimal difflib
    encodings.ascii encodings.cp1252 encodings.cp437 encodings.latin_1 encodings.utf_16 encodings.utf_8_sig enum fnmatch
    fractions functools glob gzip heapq html html.parser ipaddress itertools json logging math openpyxl operator
    pathlib pickle pprint re secrets shlex shutil sqlite3 statistics string struct tabulate textwrap tomllib
    typing unicodedata urllib.parse uuid xml.dom.minidom xml.etree.ElementTree yaml
""".split()  # noqa: SIM905


def pbkdf2_hmac(
    hash_name: str, password: bytes, salt: bytes, iterations: int, dklen: int | None = None
) -> bytes:
    """PBKDF2 of RFC 8018, which CPython has only from OpenSSL."""
    keyed = hmac.new(bytes(memoryview(password)), digestmod=hash_name)
    length = keyed.digest_size if dklen is None else dklen
    if iterations < 1 or length < 1:
        raise ValueError("iterations and dklen must be greater than 0")
    key = b""
    while len(key) < length:
        last, block = bytes(memoryview(salt)) + (len(key) // keyed.digest_size + 1).to_bytes(4), 0
        for _ in range(iterations):
            mac = keyed.copy()
            mac.update(last)
            last = mac.digest()
            block ^= int.from_bytes(last)
        key += block.to_bytes(keyed.digest_size)
    return key[:length]


def set_surroundings() -> None:
    os.environ.update(HOME="/tmp", TMPDIR="/tmp", PWD=WORKSPACE)
    tempfile.tempdir = "/tmp"
    # The system's own lists are outside the workspace.
    zoneinfo.reset_tzpath(())
    mimetypes.init([])
    sys.argv[:] = ["script.py"]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True, errors="replace")
    quit = _sitebuiltins.Quitter("exit", "return")
    vars(builtins).update(exit=quit, quit=quit, help=_sitebuiltins._Helper())
    hashlib.pbkdf2_hmac = pbkdf2_hmac  # type: ignore[assignment]
    for name in arg_sdk._bodies.__all__:
        sys.modules[f"arg_sdk.{name}"] = getattr(arg_sdk, name)


def warm_up() -> None:
    """Python adapts code as it runs it, which would write to the snapshot's pages in every run."""
    for _ in range(100):
        failure.keep_lines(
            failure.SCRIPT, source := script.unwrapped("import json\n[1, {'a': 2.0}]")
        )
        value = eval(_native.compile_script(source, failure.SCRIPT), {})
        script.encode(Plain(lenient=True).value(value))


def prepare() -> None:
    resources.install()
    for name in IMPORTED:
        importlib.import_module(name)
    set_surroundings()
    failure.hide_our_frames()
    for part in (clock, files, imports, tasks):
        part.install()
    warm_up()
