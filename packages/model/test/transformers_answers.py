"""Builds models with transformers, runs a prompt through each, and reports its cache and experts.

Reads {"configs": [...], "tokens": n, "device": "cpu" | "meta"} on stdin. With the argument `defaults`,
prints the default config of every causal language model instead.
"""

import contextlib
import copy
import json
import re
import sys

import torch
import transformers
from language_model import build
from transformers import AutoConfig
from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES


def saved(config):
    return json.loads(config.to_json_string(), parse_constant=lambda _: None)


def defaults():
    configs = []
    for model_type in MODEL_FOR_CAUSAL_LM_MAPPING_NAMES:
        # A few have no default config.
        with contextlib.suppress(Exception):
            configs.append(saved(AutoConfig.for_model(model_type)))
    return configs


def tensors(value):
    values = value.values() if isinstance(value, dict) else [value]
    return [v for v in values if torch.is_tensor(v) and v.numel() > 0]


def describe_layer(cache, i, is_key_the_value):
    layer = cache.layers[i] if i < len(cache.layers) else None
    kv = tensors(getattr(layer, "keys", None)) + tensors(getattr(layer, "values", None))
    streams = dict(getattr(layer, "compressed_states", None) or {})
    pooled = streams.pop("compressor", None)
    tails = getattr(layer, "compression_tails", None) or {}
    # DeepSeek-V4's one entry is both key and value. transformers keeps it twice, and servers keep it once.
    if is_key_the_value:
        kv = kv[:1]
    state = tensors(getattr(layer, "recurrent_states", None))
    # MiniMax keeps its linear layers' state in a list of its own.
    state += [t for entry in getattr(cache, "linear_cache", [])[i : i + 1] for t in tensors(entry)]
    return {
        "valuesPerToken": sum(t.numel() // t.shape[-2] for t in kv),
        "indexValuesPerToken": sum(t.shape[-1] for t in tensors(streams)),
        "pooledValues": 0 if pooled is None else pooled.shape[-1],
        "window": getattr(layer, "sliding_window", None),
        "stateValues": sum(t.numel() for t in state + tensors(tails)),
        "convChannels": sum(t.shape[-2] for t in tensors(getattr(layer, "conv_states", None))),
    }


def describe_experts(model):
    routed, shared, layers = 0, 0, set()
    for name, weight in model.named_parameters():
        if weight.dim() < 2 or name.endswith("bias"):
            continue
        if re.search(r"\.experts\.|moe\.(input|output)_linear", name):
            routed += weight.numel()
            layers.add(int(re.search(r"\.(\d+)\.", name)[1]))
        elif re.search(r"\.shared_(experts?|mlp)\.", name):
            shared += weight.numel()
    return {
        "routedExpertParams": routed,
        "sharedExpertParams": shared if routed else 0,
        "moeLayerIndices": sorted(layers),
    }


def measure(values, tokens, device):
    config = AutoConfig.for_model(**copy.deepcopy(values))
    text = config.get_text_config()
    answer = {"saved": saved(config)}
    if device == "meta":
        # The other implementations branch on the router's output, which a meta tensor does not have.
        text._experts_implementation = "batched_mm"
    with torch.device(device), torch.no_grad():
        model = build(text, torch.float32).eval()
        cache = model(input_ids=torch.ones(1, tokens, dtype=torch.long), use_cache=True).past_key_values
    count = max(len(cache.layers), text.num_hidden_layers)
    layers = [describe_layer(cache, i, text.model_type == "deepseek_v4") for i in range(count)]
    return {**answer, **describe_experts(model), "layers": layers}


def attempt(*args):
    try:
        return measure(*args)
    except Exception as error:
        return {"error": f"{type(error).__name__}: {error}"[:300]}


transformers.logging.set_verbosity_error()
torch.set_num_threads(1)
question = json.load(sys.stdin)
with contextlib.redirect_stdout(sys.stderr):
    if sys.argv[1:] == ["defaults"]:
        answers = defaults()
    else:
        answers = [attempt(config, question["tokens"], question["device"]) for config in question["configs"]]
json.dump(answers, sys.stdout)
