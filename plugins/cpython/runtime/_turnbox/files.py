"""What `os` and `shutil` do beyond WASI, and closing what a script has left open."""

import atexit
import errno
import functools
import gc
import io
import os
import shutil
import sqlite3
import sys
import tarfile
import types
import zipfile
from collections.abc import Callable
from typing import Any

import _native
from arg_sdk import SdkError, fs
from arg_sdk._values import WORKSPACE

#: Each may hold something that those after it have yet to be given.
OUTERMOST_FIRST = (
    (sqlite3.Cursor, sqlite3.Blob),
    (sqlite3.Connection, zipfile.ZipFile, tarfile.TarFile),
    io.TextIOBase,
    io.BufferedIOBase,
    io.RawIOBase,
)

#: What a finaliser may still need.
CODE = (types.ModuleType, types.FunctionType, types.BuiltinFunctionType, type)

UMASK = 0o022
ERROR_NUMBERS = {
    "already_exists": errno.EEXIST,
    "budget_exceeded": errno.EDQUOT,
    "conflict": errno.EBUSY,
    "permission_denied": errno.EACCES,
}


def chmod(path: Any, mode: int, *, dir_fd: None = None, follow_symlinks: bool = True) -> None:
    if dir_fd is not None or isinstance(path, int):
        raise NotImplementedError("chmod takes a path here, and no descriptor")
    os.stat(path)
    _native.set_mode(os.path.abspath(os.fsdecode(path)), mode)


plain_open, plain_mkdir = os.open, os.mkdir


@functools.wraps(plain_open)
def open_with_mode(path: Any, flags: int, mode: int = 0o777, *, dir_fd: int | None = None) -> int:
    # WASI gives a new file no mode, so one that was meant to be private would not be.
    is_special = flags & os.O_CREAT and mode not in (0o666, 0o777) and dir_fd is None
    is_new = is_special and not os.path.lexists(path)
    descriptor = plain_open(path, flags, mode, dir_fd=dir_fd)
    if is_new:
        chmod(path, mode & ~UMASK | 0o400)
    return descriptor


@functools.wraps(plain_mkdir)
def mkdir_with_mode(path: Any, mode: int = 0o777, *, dir_fd: int | None = None) -> None:
    plain_mkdir(path, mode, dir_fd=dir_fd)
    if mode | UMASK != 0o777 and dir_fd is None:
        chmod(path, mode & ~UMASK | 0o700)


def is_plain_folder(path: Any) -> bool:
    """Whether it is a folder in the workspace, and no link to one."""
    return is_inside(path, WORKSPACE) and os.path.isdir(path) and not os.path.islink(path)


def is_inside(path: Any, folder: Any) -> bool:
    return str(os.path.abspath(path)).startswith(f"{os.path.abspath(folder)}/")


def as_one_call(call: Callable[[], object], path: Any) -> None:
    try:
        call()
    except SdkError as error:
        number = ERROR_NUMBERS.get(error.code, errno.EIO)
        raise OSError(number, error.message, os.fspath(path)) from error


plain_rmtree, plain_copytree = shutil.rmtree, shutil.copytree


@functools.wraps(plain_rmtree)
def rmtree(path: Any, ignore_errors: bool = False, onerror: Any = None, **options: Any) -> None:
    if not (onerror or options) and is_plain_folder(path):
        try:
            return as_one_call(lambda: fs.remove(path, recursive=True), path)
        except OSError as error:
            # One at a time, it can remove a file that is open, and pass over one that is refused.
            if not (ignore_errors or error.errno == errno.EBUSY):
                raise
    plain_rmtree(path, ignore_errors, onerror, **options)


@functools.wraps(plain_copytree)
def copytree(src: Any, dst: Any, *more: Any, **options: Any) -> Any:
    is_new = is_inside(dst, WORKSPACE) and not is_inside(dst, src) and not os.path.lexists(dst)
    if more or options.keys() - {"dirs_exist_ok"} or not (is_plain_folder(src) and is_new):
        return plain_copytree(src, dst, *more, **options)
    as_one_call(lambda: fs.copy(src, dst), src)
    return dst


def exit_at_once(status: int = 134) -> None:
    raise SystemExit(status)


def install() -> None:
    os.chmod, os.open, os._exit = chmod, open_with_mode, exit_at_once  # type: ignore[assignment]
    os.mkdir, os.abort = mkdir_with_mode, exit_at_once  # type: ignore[assignment]
    os.supports_dir_fd.update([os.open, os.mkdir])
    # A call for each file would soon use the whole budget, and leave the work half done.
    shutil.rmtree, shutil.copytree = rmtree, copytree  # type: ignore[assignment]
    sys.unraisablehook = _native.take_unraisable


def finalise(names: dict[str, object], is_thorough: bool) -> None:
    """Lets go of a script's values, the last first. Unless `is_thorough`, only those that act on that."""
    for name in reversed([name for name in names if not str(name).startswith("__")]):
        kind = type(names.get(name))
        if (is_thorough and not issubclass(kind, CODE)) or hasattr(kind, "__del__"):
            names.pop(name, None)
    if is_thorough:
        # The collector would close a file before what wraps it, so those are kept from it.
        files = [it for it in gc.get_objects() if issubclass(type(it), OUTERMOST_FIRST)]
        gc.collect()
        del files


def close_all(names: dict[str, object], has_finalisers: bool) -> None:
    """As Python does when it exits, but in an order that loses nothing."""
    atexit._run_exitfuncs()
    finalise(names, has_finalisers or _native.count_open_files() > 0)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and not stream.closed:
            stream.flush()
    if not _native.count_open_files():
        return
    failures = []
    for kinds in OUTERMOST_FIRST:
        # The snapshot's objects are not among these. A newer one may wrap an older.
        for opened in reversed([it for it in gc.get_objects() if issubclass(type(it), kinds)]):
            try:
                opened.close()
            except OSError as error:
                failures.append(error)
            except (ValueError, sqlite3.Error):
                continue
    if failures:
        raise failures[0]
