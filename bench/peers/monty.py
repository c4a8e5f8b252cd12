"""Times a fresh Monty session, with different source each time, and prints the median in µs."""

import statistics
import sys
import time

from pydantic_monty import Monty

CALLS = "for i in range(100):\n    noop(i)\n"


def main(makes_calls: bool) -> None:
    count, start = (200, CALLS) if makes_calls else (2000, "")
    functions = {"noop": lambda _: None} if makes_calls else None
    times: list[float] = []
    with Monty() as pool:
        for n in range(count + count // 10):
            started = time.perf_counter()
            with pool.checkout() as session:
                value = session.feed_run(f"{start}{n} + 1", external_lookup=functions)
            times.append((time.perf_counter() - started) * 1e6)
            assert value == n + 1
    print(statistics.median(times[-count:]))


if __name__ == "__main__":
    main("calls" in sys.argv)
