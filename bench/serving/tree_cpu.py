"""Runs a command, and prints the CPU seconds of its whole process tree. Linux only.

Usage: tree_cpu.py COMMAND...; the command's own output goes to stderr.
"""

import contextlib
import ctypes
import os
import resource
import signal
import subprocess
import sys

PR_SET_CHILD_SUBREAPER = 36

# Orphans become our children, so their time counts even if the command never waits for them.
if ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) != 0:
    sys.exit("cannot adopt orphaned processes")
signal.signal(signal.SIGTERM, lambda *_: sys.exit("stopped before the command ended"))

child = subprocess.Popen(sys.argv[1:], stdout=sys.stderr, start_new_session=True)
try:
    child.wait()
finally:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(child.pid, signal.SIGKILL)
with contextlib.suppress(ChildProcessError):
    while True:
        os.wait()

usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime)
sys.exit(child.returncode)
