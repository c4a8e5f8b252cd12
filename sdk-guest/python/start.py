"""The script that runs a plugin in the host's interpreter. It is compiled for each call, so it is short."""

import importlib.machinery
import os
import sys
from collections.abc import Sequence
from typing import Any

given: Any = globals()["input"]
folder, config, call = given
own = {name.removesuffix(".py") for name in os.listdir(folder)}


class OwnFinder:
    """The plugin's modules come before the built-in ones, as on any machine."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: object = None) -> Any:
        is_own = name.partition(".")[0] in own
        return importlib.machinery.PathFinder.find_spec(name, path or [folder]) if is_own else None

    @staticmethod
    def find_distributions(context: Any) -> Any:
        """For `importlib.metadata`, which looks along `sys.path`."""
        return importlib.machinery.PathFinder.find_distributions(context)


for name in [name for name in sys.modules if name.partition(".")[0] in own]:
    del sys.modules[name]
# The last finder looks in the workspace, which must not change what a plugin does.
sys.meta_path[:] = [OwnFinder, *sys.meta_path[:-1]]
sys.dont_write_bytecode = call is not None

importlib.import_module("turnbox._plugin").start(folder, config, call)
