"""`python.py eryx`, or `python.py native CODE EXPECTED`: times a peer, and prints its median in µs."""

import statistics
import sys
import time
from collections.abc import Callable

import eryx


def typical(count: int, run: Callable[[int], None]) -> float:
    times: list[float] = []
    for n in range(count + count // 10 + 1):
        started = time.perf_counter()
        run(n)
        times.append((time.perf_counter() - started) * 1e6)
    return statistics.median(times[-count:])


def in_eryx(n: int) -> None:
    assert eryx.Sandbox().execute(f"result = {n} + 1").result == n + 1


def natively(_: int) -> None:
    names: dict[str, object] = {}
    exec(sys.argv[2], names)  # noqa: S102
    assert names["result"] == int(sys.argv[3])


if __name__ == "__main__":
    print(typical(300, in_eryx) if sys.argv[1] == "eryx" else typical(5, natively))
