"""What is imported from beyond the built-in library: the workspace's modules, if that is allowed."""

import errno
import functools
import importlib.abc
import importlib.machinery
import importlib.util
import opcode
import os
import socket
import subprocess
import sys
import types
import urllib.request
from collections.abc import Sequence
from typing import NoReturn

from arg_sdk import SdkError
from arg_sdk._host import call
from arg_sdk._values import WORKSPACE, in_workspace

from .failure import SCRIPT, ImportRefused, keep_lines

HTTP = "Use `from arg_sdk import fetch`: fetch(url, method=, headers=, body=) gives .status, .text() and .json()"
COMMANDS = 'Use `from arg_sdk import code`: code.run("ls -l") gives exit_code, stdout and stderr'
TABLES = "Use csv, sqlite3 (to join and group), statistics, openpyxl and tabulate, or arg_sdk's csv and xlsx"
PICTURES = "Use arg_sdk's image, which converts pictures, draws SVG as PNG, and shows one"
DOCUMENTS = "Use arg_sdk's documents.read(path), which takes PDF, Word and PowerPoint files"

#: What to use in place of a module that is not here.
INSTEAD = {
    **dict.fromkeys(["aiohttp", "httpx", "requests", "ssl", "_ssl", "urllib3"], HTTP),
    **dict.fromkeys(["duckdb", "pandas", "polars"], TABLES),
    **dict.fromkeys(["numpy", "scipy"], "Use math, statistics, itertools, array and fractions"),
    **dict.fromkeys(["PIL", "cv2", "matplotlib", "plotly", "seaborn"], PICTURES),
    **dict.fromkeys(["PyPDF2", "docx", "fitz", "pdfplumber", "pptx", "pypdf"], DOCUMENTS),
    **dict.fromkeys(["xlrd", "xlsxwriter"], "Use openpyxl, or arg_sdk's xlsx"),
    "_multiprocessing": "A script is one process, so use a plain loop",
    "lxml": 'Use xml.etree.ElementTree, or bs4 with "html.parser"',
    "pytz": "Use zoneinfo",
    "subprocess": COMMANDS,
    "toml": "Use tomllib, or arg_sdk's toml",
}
IMPORT_NAME = opcode.opmap["IMPORT_NAME"]
OFFERED = (
    "A script can import the standard library, arg_sdk, yaml, bs4, openpyxl, dateutil and tabulate"
)


def refusal(name: str, reason: str = OFFERED) -> ImportRefused:
    return ImportRefused(f"`{name}` is not here. {INSTEAD.get(name, reason)}.", name=name)


@functools.cache
def modules_in(folder: str) -> frozenset[str]:
    return frozenset(call("listModules", "" if folder == "." else folder))


@functools.cache
def roots() -> list[str]:
    """The script's own folder, the workspace's root, and the packages of a virtual environment there."""
    found = [os.path.dirname(call("scriptPath") or ""), ""]
    for environment in (".venv", "venv"):
        if environment + "/" in modules_in("."):
            versions = sorted(modules_in(f"{environment}/lib"))
            found += [f"{environment}/lib/{version}site-packages" for version in versions]
            found.append(f"{environment}/Lib/site-packages")
    return [f"{WORKSPACE}/{folder}".rstrip("/") for folder in dict.fromkeys(found)]


def from_root(path: str) -> str:
    """An absolute path as the host takes it, whatever the current folder."""
    return in_workspace(os.path.abspath(path))


class WorkspaceLoader(importlib.machinery.SourceFileLoader):
    def get_code(self, fullname: str) -> types.CodeType:
        source = call("readModule", from_root(self.path))
        keep_lines(self.path, source)
        return compile(source, self.path, "exec", dont_inherit=True)


def find_in(folders: Sequence[str], name: str) -> importlib.machinery.ModuleSpec | None:
    last, portions = name.rpartition(".")[2], []
    for folder in map(os.path.abspath, folders):
        if from_root(folder).startswith("/"):
            continue
        names, package = modules_in(from_root(folder)), f"{folder}/{last}"
        is_folder = last + "/" in names
        if is_folder and "__init__.py" in modules_in(from_root(package)):
            path = f"{package}/__init__.py"
        elif last + ".py" in names:
            path = package + ".py"
        else:
            portions += [package] * is_folder
            continue
        return importlib.util.spec_from_file_location(
            name, path, loader=WorkspaceLoader(name, path)
        )
    if not portions:
        return None
    namespace = importlib.machinery.ModuleSpec(name, None, is_package=True)
    namespace.submodule_search_locations = portions
    return namespace


def importer() -> types.FrameType:
    frame = sys._getframe(1)
    while frame.f_back and frame.f_code.co_filename.startswith(("<frozen importlib", "<_turnbox")):
        frame = frame.f_back
    return frame


class WorkspaceFinder(importlib.abc.MetaPathFinder):
    """It comes last, so the built-in library is never shadowed."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: object = None
    ) -> importlib.machinery.ModuleSpec | None:
        # The library tries for modules that it can do without, and the workspace must not stand in for those.
        caller = importer()
        is_library = caller.f_code.co_filename.startswith(
            "<"
        ) and caller.f_code.co_filename not in (SCRIPT, "<string>")
        if is_library and caller.f_code.co_code[caller.f_lasti] == IMPORT_NAME:
            return None
        try:
            folders = [*sys.path, *roots()] if path is None else path
            if found := find_in(folders, name):
                return found
            # The script may have written it since those were listed.
            modules_in.cache_clear()
            return find_in(folders, name)
        except SdkError as error:
            if error.code != "import_refused":
                raise
            return None

    def invalidate_caches(self) -> None:
        modules_in.cache_clear()


class SubprocessFinder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Libraries import `subprocess` and seldom use it. A script that does is told before it changes anything."""

    def find_spec(
        self, name: str, path: object, target: object = None
    ) -> importlib.machinery.ModuleSpec | None:
        if name != "subprocess":
            return None
        if importer().f_code.co_filename == SCRIPT:
            raise refusal(name)
        return importlib.machinery.ModuleSpec(name, self)

    def create_module(self, spec: object) -> types.ModuleType:
        return subprocess

    def exec_module(self, module: object) -> None:
        """It ran when the snapshot was made."""


def explained(error: ModuleNotFoundError) -> BaseException:
    """Python's own error for a module that is nowhere, with what to use here."""
    name = error.name or ""
    if not name or "." in name or isinstance(error, ImportRefused):
        return error
    try:
        modules_in(".")
    except SdkError as refused:
        reason = f"{OFFERED}. {refused.message.removesuffix('.')}"
    else:
        reason = f"{OFFERED}, and the workspace's own modules and pure-Python packages. It is none of these"
    if name in sys.stdlib_module_names:
        reason = "It needs something of an operating system's that a script does not have"
    return refusal(name, reason).with_traceback(error.__traceback__)


def refusing(advice: str) -> object:
    def refuse(*arguments: object, **options: object) -> NoReturn:
        # The library does without, where it meets an `OSError`.
        raise OSError(errno.ENOTSUP, advice + ".") from SdkError("import_refused", advice + ".")

    return refuse


def install() -> None:
    no_processes = refusing(f"A script cannot start a process by itself. {COMMANDS}")
    subprocess.Popen.__init__ = os.system = os.popen = no_processes  # type: ignore[assignment, method-assign]
    no_sockets = refusing(f"A script has no sockets. {HTTP}")
    socket.socket.__init__ = socket.create_connection = no_sockets  # type: ignore[assignment, method-assign]
    urllib.request.OpenerDirector.open = no_sockets  # type: ignore[assignment, method-assign]
    del sys.modules["subprocess"]
    path_finder = importlib.machinery.PathFinder
    sys.meta_path[:] = [
        SubprocessFinder(),
        *(it for it in sys.meta_path if it is not path_finder),
        WorkspaceFinder(),
    ]
