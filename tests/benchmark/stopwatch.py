"""Runs a command, and writes its seconds and the peak memory of its largest process into a file.

It is a small process of its own, because Linux counts the memory of whoever starts a program as that program's.
"""

import resource
import subprocess
import sys
import time

start = time.perf_counter()
code = subprocess.run(sys.argv[2:]).returncode
with open(sys.argv[1], "w") as file:
    print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024, file=file)
sys.exit(code)
