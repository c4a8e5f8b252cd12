"""A turnbox plugin. The folder `turnbox` has everything that the host offers."""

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
