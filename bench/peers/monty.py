"""Times a fresh Monty session, with different source each time, and prints the median in µs."""

import statistics
import time

from pydantic_monty import Monty

COUNT: int = 2000


def main() -> None:
    times: list[float] = []
    with Monty() as pool:
        for n in range(COUNT + COUNT // 10):
            started = time.perf_counter()
            with pool.checkout() as session:
                value = session.feed_run(f"{n} + 1")
            times.append((time.perf_counter() - started) * 1e6)
            assert value == n + 1
    print(statistics.median(times[-COUNT:]))


if __name__ == "__main__":
    main()
