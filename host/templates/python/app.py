"""A turnbox plugin. After a build, bindings/ has the types of everything that the host offers.

Import at the top of the file: once it is built, a plugin has no files to import from.
"""

from typing import Annotated, TypedDict

from turnbox import Plugin, workspace

plugin = Plugin("my-plugin", "0.1.0", capabilities=["read"])


class Count(TypedDict):
    words: int


@plugin.tool
def my_plugin_count(path: Annotated[str, "The file, relative to the workspace."]) -> Count:
    """Counts the words in a text file."""
    return {"words": len(workspace.read(path).split())}


Tools = plugin.exports()
