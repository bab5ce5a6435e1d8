import sys
from collections import deque
from time import perf_counter


def run(phase: str, keys: list[int]) -> tuple[list[int], float]:
    start = perf_counter()
    if phase.startswith("hash"):
        entries = {key: index for index, key in enumerate(keys)}
        filled = perf_counter()
        found = [entries[key] for key in reversed(keys)]
        return found, perf_counter() - filled if phase == "hash_get" else filled - start
    if phase == "queue":
        queue: deque[int] = deque()
        for key in keys:
            queue.append(key)
        return [queue.popleft() for _ in keys], perf_counter() - start
    values = []
    for key in keys:
        values.append(key)
    if phase == "vector_sort":
        start = perf_counter()
        values.sort()
    return values, perf_counter() - start


def main() -> None:
    keys, state = list(range(int(sys.argv[2]))), 1
    for last in range(len(keys) - 1, 0, -1):
        state = state * 48271 % 2147483647
        other = state % (last + 1)
        keys[last], keys[other] = keys[other], keys[last]
    values, seconds = run(sys.argv[1], keys)
    digest = 0
    for value in values:
        digest = (digest * 31 + value) & 0xFFFFFFFF
    print(f"{digest} seconds={seconds}")


main()
