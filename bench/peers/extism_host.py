"""Times a call in a fresh instance of a precompiled Extism plugin, and prints the median in µs."""

import statistics
import sys
import time
from pathlib import Path

from extism.extism import CompiledPlugin, Plugin

COUNT: int = 2000


def main(wasm: Path) -> None:
    compiled = CompiledPlugin(wasm.read_bytes(), functions=[])
    times: list[float] = []
    for n in range(COUNT + COUNT // 10):
        started = time.perf_counter()
        with Plugin(compiled) as plugin:
            value = plugin.call("add", f'{{"a":{n},"b":1}}')
        times.append((time.perf_counter() - started) * 1e6)
        assert int(value) == n + 1
    print(statistics.median(times[-COUNT:]))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
