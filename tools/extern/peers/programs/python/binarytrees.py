import sys
from concurrent.futures import ThreadPoolExecutor

Tree = tuple["Tree", "Tree"] | tuple[None, None]


def build(depth: int) -> Tree:
    # A literal pair would be one shared constant.
    leaf = None
    return (build(depth - 1), build(depth - 1)) if depth > 0 else (leaf, leaf)


def count(tree: Tree) -> int:
    left, right = tree
    return 1 if left is None or right is None else 1 + count(left) + count(right)


def churn(depth: int, trees: int) -> int:
    return sum(count(build(depth)) for _ in range(trees))


depth, threads = int(sys.argv[1]), int(sys.argv[2])
print(churn(depth + 1, 1))
long_lived = build(depth)
with ThreadPoolExecutor(threads) as pool:
    for d in range(4, depth + 1, 2):
        shares = [(2 ** (depth + 4 - d) + t) // threads for t in range(threads)]
        print(sum(pool.map(churn, [d] * threads, shares)))
print(count(long_lived))
