"""The runtime of a Python script. `native/script.c` calls these."""

from .clock import zone_at
from .script import report_line, run
from .snapshot import prepare

__all__ = ["prepare", "report_line", "run", "zone_at"]
