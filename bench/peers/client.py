"""Times the Python client, with different source each time, and prints the median in µs."""

import statistics
import sys
import time

from turnbox import Host

CALLS = 'import { tools } from "@arg/sdk"; for (let i = 0; i < 100; i++) await tools.noop({ i });'


def noop(i: int) -> None:
    """Does nothing."""


def main(case: str) -> None:
    count, start = (300, CALLS) if case == "calls" else (3000, "")
    times: list[float] = []
    with Host() as host:
        if case == "calls":
            host.action(effect="read")(noop)
        with host.turn() as turn:
            for n in range(count + count // 10):
                started = time.perf_counter()
                if case == "turn":
                    with host.turn() as own:
                        outcome = own.run_code(f"return {n} + 1")
                else:
                    outcome = turn.run_code(f"{start} return {n} + 1")
                times.append((time.perf_counter() - started) * 1e6)
                assert outcome.value == n + 1, outcome
    print(statistics.median(times[-count:]))


if __name__ == "__main__":
    main(sys.argv[1])
