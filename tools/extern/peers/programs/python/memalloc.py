"""Tuples stand for the blocks: Python adds its own header to each."""

import sys


def pairs(n: int) -> int:
    total = 0
    for i in range(n):
        block = (i, 0, 0, 0, 0, 0)
        total += block[0]
    return total


def batch(n: int) -> int:
    blocks = [(i, 0, 0) for i in range(n)]
    return sum(block[0] for block in blocks)


n = int(sys.argv[2])
print(pairs(n) if sys.argv[1] == "pairs" else sum(batch(n) for _ in range(10)))
