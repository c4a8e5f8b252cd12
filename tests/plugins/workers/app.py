"""The same tools as in each other language here."""

import shutil
from pathlib import Path

from turnbox import Picture, Plugin, config, http, run_command, store

plugin = Plugin("my-words", "0.1.0", capabilities=["read"])


@plugin.tool(hosts=["GET {{config:url}}"], secrets=["key"])
def fetch(text):
    """Gives the status, and the name in the response."""
    response = http.fetch(text, headers={"X-Key": "{{secret:key}}"})
    return [response.status, response.json()["name"]]


@plugin.tool
def count():
    """Counts its calls."""
    store.set("count", store.get("count", 0) + 1)
    print("counted", store.get("count"))
    return [store.get("count"), config.get("greeting")]


@plugin.tool(capabilities=["write"])
def copy(text) -> Picture:
    """Copies a file to `copy`, by way of /tmp."""
    shutil.copyfile(shutil.copyfile(text, "/tmp/between"), "copy")
    return Picture(Path("copy").read_bytes())


@plugin.tool(capabilities=["shell"])
def command(text):
    """Runs a command."""
    return run_command(text).stdout


@plugin.tool
def crash():
    """Crashes."""
    raise RuntimeError("gave up")


Tools = plugin.exports()
