"""Loads a profile with NumPy and with Dynamo's own planner code. Usage: dynamo_peer.py < JSON"""

import importlib.metadata
import json
import runpy
import sys
from types import SimpleNamespace

import numpy as np

# The reader needs nothing of Dynamo's runtime but its logging.
sys.modules["dynamo.runtime.logging"] = SimpleNamespace(configure_dynamo_logging=lambda: None)
path = importlib.metadata.distribution("ai-dynamo").locate_file("dynamo/planner/utils/perf_interpolation.py")
planner = runpy.run_path(str(path))

question = json.load(sys.stdin)
folder = question["folder"]
prefill, decode = planner["PrefillInterpolator"](folder), planner["DecodeInterpolator"](folder)
answer = {
    "prefill": [float(prefill.interpolate_thpt_per_gpu(isl)) for isl in question["lengths"]],
    "decode": [
        float(decode.find_best_throughput_per_gpu(itl, context)[0])
        for context in question["lengths"]
        for itl in question["itls"]
    ],
    "arrays": {
        key: f"{array.dtype} {array.shape}" for file in question["files"] for key, array in np.load(file).items()
    },
}
json.dump(answer, sys.stdout)
