"""Finds the `turnbox` command that came with this package."""

from __future__ import annotations

import os
import sysconfig
from pathlib import Path

from ._types import TurnboxError

NAME = "turnbox.exe" if os.name == "nt" else "turnbox"


def find() -> str:
    """Never one from the PATH, which could be another version, or in a workspace."""
    if given := os.environ.get("TURNBOX_BINARY"):
        return given
    packages = Path(__file__).resolve().parent.parent
    schemes = (sysconfig.get_paths(scheme) for scheme in sysconfig.get_scheme_names())
    folders = [Path(it["scripts"]) for it in schemes if Path(it["platlib"]).resolve() == packages]
    # With `pip install --target`, with `--prefix`, and in the layers of `uv run --with`.
    folders += [packages / "bin", *(above / "bin" for above in packages.parents[2:3])]
    folders += [above / "Scripts" for above in packages.parents[1:2]]
    for folder in folders:
        if (folder / NAME).is_file():
            return str(folder / NAME)
    raise TurnboxError(
        "unavailable",
        f"The command `{NAME}` is not installed beside {packages}. "
        "Install the package again, or set TURNBOX_BINARY to its path.",
    )
