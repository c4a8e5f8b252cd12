"""`pack.py OUTPUT FOLDER...`

Compiles each folder of modules, or package, into the one file that
`native/library.c` reads. It must be run by the same version of Python as the guest is.
"""

import marshal
import sys
from collections.abc import Iterator
from pathlib import Path

#: What needs a screen, a terminal or a C compiler, or is only for CPython's own use.
LEFT_OUT = {
    "__pycache__", "antigravity", "ctypes", "curses", "ensurepip", "idlelib", "pydoc_data",
    "site-packages", "test", "tkinter", "turtle", "turtledemo", "venv",
}  # fmt: skip

#: `sysconfig` expects these of a build. The others would name the machine that made it.
BUILD_VARIABLES = {
    "ABIFLAGS": "", "EXT_SUFFIX": ".cpython-313-wasm32-wasi.so", "MULTIARCH": "wasm32-wasi",
    "Py_DEBUG": 0, "Py_GIL_DISABLED": 0, "VERSION": "3.13", "WITH_DOC_STRINGS": 1,
}  # fmt: skip


def entry(kind: str, name: str, content: bytes) -> bytes:
    return f"{kind}{name}\0".encode() + len(content).to_bytes(4, "little") + content


def module(kind: str, name: str, source: bytes) -> bytes:
    return entry(kind, name, marshal.dumps(compile(source, f"<{name}>", "exec", dont_inherit=True)))


def entries(root: Path, parts: tuple[str, ...] = ()) -> Iterator[bytes]:
    for path in sorted(root.iterdir()):
        if path.stem in LEFT_OUT or path.suffix == ".dist-info" or path.stem == "__main__":
            continue
        if path.is_dir():
            yield from entries(path, (*parts, path.name))
        elif path.name == "__init__.py":
            yield module("p", ".".join(parts), path.read_bytes())
        elif path.suffix == ".py":
            yield module("m", ".".join([*parts, path.stem]), path.read_bytes())
        elif parts[:1] == ("tzdata",):
            yield entry("f", "/".join([*parts, path.name]), path.read_bytes())


def main(output: str, *folders: str) -> None:
    packed = [
        module(
            "m", "_sysconfigdata__wasi_wasm32-wasi", f"build_time_vars = {BUILD_VARIABLES}".encode()
        )
    ]
    for folder in map(Path, folders):
        is_package = (folder / "__init__.py").exists()
        packed += entries(folder, (folder.name,) if is_package else ())
    Path(output).write_bytes(b"".join(packed))


if __name__ == "__main__":
    main(*sys.argv[1:])
