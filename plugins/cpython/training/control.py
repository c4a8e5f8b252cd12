"""Calls, loops, numbers and objects."""

import bisect
import dataclasses
import functools
import heapq
import itertools
import math
from collections import deque
from collections.abc import Iterator


def ways(amount: int, coins: tuple[int, ...]) -> int:
    if amount == 0:
        return 1
    if amount < 0 or not coins:
        return 0
    return ways(amount - coins[0], coins) + ways(amount, coins[1:])


def distance(first: str, second: str) -> int:
    row = list(range(len(second) + 1))
    for down, one in enumerate(first, 1):
        above, row = row, [down]
        for across, other in enumerate(second):
            row.append(min(above[across] + (one != other), above[across + 1] + 1, row[-1] + 1))
    return row[-1]


def collatz(number: int) -> Iterator[int]:
    while number != 1:
        number = number // 2 if number % 2 == 0 else 3 * number + 1
        yield number


@dataclasses.dataclass
class Loan:
    balance: float
    rate: float

    @property
    def interest(self) -> float:
        return self.balance * self.rate / 12

    def pay(self, amount: float) -> bool:
        self.balance += self.interest - amount
        return self.balance > 0.0


def shortest(size: int) -> int:
    seen, queue = {}, [(0, 0, 0)]
    while queue:
        cost, x, y = heapq.heappop(queue)
        if (x, y) not in seen and 0 <= x < size and 0 <= y < size:
            seen[x, y] = cost
            for dx, dy in ((1, 0), (0, 1), (-1, 0)):
                heapq.heappush(queue, (cost + ((x * 31 ^ y << 2) & 7) + 1, x + dx, y + dy))
    return seen[size - 1, size - 1]


ways(150, (50, 20, 10, 5, 2, 1))
distance("the quick brown fox " * 20, "a lazy dog's day " * 22)
max(sum(1 for _ in collatz(start)) for start in range(1, 4000))
shortest(120)
for loan in [Loan(1000.0 * size, 0.03 + size / 9000) for size in range(1, 300)]:
    while loan.pay(2500.0):
        math.sqrt(loan.balance)

marks = [False] * 200_000
for step in range(2, 30):
    for place in range(step, len(marks), step * 3):
        marks[place] = not marks[place]

values = [(at * 1103515245 + 12345) % 2147483648 for at in range(100_000)]
ordered = sorted(values)
window: deque[int] = deque(maxlen=20)
total = 0
for value in values:
    window.append(bisect.bisect(ordered, value))
    total = (total * 33 + window[0] - 7) % 1_000_003
    try:
        int("x" if value % 50 == 0 else "12")
    except ValueError:
        total += 1
functools.reduce(lambda so_far, pair: so_far + pair[0] * pair[1], itertools.pairwise(values), 0)
len({value % 9973 for value in values} & set(range(1, 9000, 2)))
sum(map(abs, (math.sin(at) * 2.5 - at / 3 for at in range(100_000))))
sorted(value / 7 for value in values)
