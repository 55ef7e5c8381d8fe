"""Estimates closed-loop runs with aiconfigurator's model of co-located serving.

Reads a JSON list of questions on stdin. Each has `cli_estimate`'s arguments, and under `weights` a key of MODES.
Prints a list with TTFT and TPOT for each, or null where aiconfigurator has no answer.

An answer takes over a second, so answers are kept in the file that the one argument names.
"""

import json
import os
import sys
from pathlib import Path

# aiconfigurator has kernel times for some quantisation modes only, so each mode that fits the weights is tried.
FP8 = {"gemm_quant_mode": "fp8", "moe_quant_mode": "fp8"}
FP8_BLOCKS = {"gemm_quant_mode": "fp8_block", "moe_quant_mode": "fp8_block"}
MODES = {
    "checkpoint": [{}],
    "fp8": [FP8, FP8_BLOCKS],
    "fp8-blocks": [FP8_BLOCKS, FP8, {"gemm_quant_mode": "fp8", "moe_quant_mode": "fp8_block"}],
    "nvfp4": [{"gemm_quant_mode": "nvfp4", "moe_quant_mode": "nvfp4"}],
    "mxfp4": [{}, {"moe_quant_mode": "w4a8_mxfp4_mxfp8"}],
}

# aiconfigurator and its native core both print, so the answers get a descriptor of their own.
output = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)


def estimate(weights, **arguments):
    from aiconfigurator.cli.api import cli_estimate

    for modes in MODES[weights]:
        try:
            result = cli_estimate(mode="agg", **arguments, **modes)
            return {"ttftMs": result.ttft, "tpotMs": result.tpot}
        except Exception as error:
            print(f"no answer: {error}"[:200], file=sys.stderr)
    return None


def main(cache_path):
    cache_path.touch()
    answers = dict(json.loads(line) for line in cache_path.read_text().splitlines())
    keys = [json.dumps(question, sort_keys=True) for question in json.load(sys.stdin)]
    with cache_path.open("a") as cache:
        for key in keys:
            if key not in answers:
                answers[key] = estimate(**json.loads(key))
                print(json.dumps([key, answers[key]]), file=cache, flush=True)
    json.dump([answers[key] for key in keys], output)
    output.close()


main(Path(sys.argv[1]))
