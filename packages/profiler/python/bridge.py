"""Answers llmkit's questions with aiconfigurator: one JSON line in, one JSON line out."""

import json
import os
import sys

# aiconfigurator and its native core both print, so the answers get a descriptor of their own.
answers = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)


def estimate(model, system, backend, version, shared, **point):
    from aiconfigurator.cli.api import cli_estimate

    return cli_estimate(model, system, backend_name=backend, backend_version=version, **shared, **point)


def describe(model, system, backend, version, shared):
    from importlib.metadata import version as version_of

    from aiconfigurator.sdk.memory import estimate_kv_cache
    from aiconfigurator.sdk.utils import get_model_config_from_model_path

    config = get_model_config_from_model_path(model)
    if config["num_experts"] and "moe_tp_size" not in shared and "moe_ep_size" not in shared:
        shared |= {"moe_tp_size": 1, "moe_ep_size": shared["tp_size"] * shared["attention_dp_size"]}
    # Only an estimate turns an absent version, or an alias, into the one that the memory model needs.
    first = estimate(model, system, backend, version, shared, mode="static_gen", isl=100, osl=2, batch_size=1)
    found = {"shared": shared, "version": first.backend_version, "package": version_of("aiconfigurator")}
    try:
        found["kvTokens"] = estimate_kv_cache(
            model,
            system,
            backend,
            backend_version=first.backend_version,
            max_num_tokens=8192,
            max_batch_size=256,
            memory_fraction_value=0.9,
            memory_fraction_kind="of_free" if backend == "trtllm" else "of_total",
            **shared,
        )["total_kv_size_tokens"]
    except ValueError as error:
        found["kvProblem"] = str(error)
    return found | {"context": config["context"]}


def measure(**question):
    result = estimate(**question)
    return {"ttft": result.ttft, "tpot": result.tpot, "perGpu": result.raw["tokens/s/gpu"]}


ACTIONS = {"describe": describe, "measure": measure}

for line in sys.stdin:
    question = json.loads(line)
    try:
        action = ACTIONS[question.pop("do")]
        answer = json.dumps(action(**question), allow_nan=False)
    except (Exception, SystemExit) as error:
        answer = json.dumps({"error": str(error) or type(error).__name__, "missing": isinstance(error, ImportError)})
    print(answer, file=answers, flush=True)
