import sys
import time
from array import array

x = array("d", (i % 1000 * 0.001 for i in range(int(sys.argv[1]))))
start = time.perf_counter()
total = sum(value * value for value in x)
print(f"{total} seconds={time.perf_counter() - start}")
