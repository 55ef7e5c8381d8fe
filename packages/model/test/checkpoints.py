"""Writes tiny checkpoints with transformers, quantised by the real libraries where a case asks for it.

Reads [{"config": ..., "folder": ..., ...}] on stdin, where a case may also have `compressed`, `bitsandbytes` or
`modelopt`. Prints for each case the number of weights in its matrices.
"""

import contextlib
import copy
import json
import re
import sys
from pathlib import Path

import torch
import transformers
from language_model import build
from transformers import AutoConfig, AutoModelForCausalLM, BitsAndBytesConfig

sys.path.append(str(Path(__file__).parents[3] / ".peers" / "quantizers"))

NOT_A_MATRIX = re.compile(r"bias|conv1d|A_log|shared_expert_gate|wpe|_hc\.|hc_head")


def save_compressed(model, folder, quantization):
    from compressed_tensors import ModelCompressor
    from compressed_tensors.quantization import QuantizationConfig, apply_quantization_config

    apply_quantization_config(model, QuantizationConfig(**quantization), show_progress=False)
    # Calibration would fill these. Their values change no size.
    for name, parameter in model.named_parameters():
        if name.endswith("scale"):
            parameter.data.fill_(1)
    compressor = ModelCompressor.from_pretrained_model(model)
    compressor.compress_model(model)
    model.save_pretrained(folder)
    compressor.update_config(folder)


def save_bitsandbytes(model, folder, options):
    model.save_pretrained(f"{folder}/plain")
    quantization = BitsAndBytesConfig(**options)
    quantised = AutoModelForCausalLM.from_pretrained(
        f"{folder}/plain", quantization_config=quantization, device_map="cpu"
    )
    quantised.save_pretrained(folder)


def save_modelopt(model, folder, recipe):
    import modelopt.torch.quantization as quantization
    from modelopt.torch.export import export_hf_checkpoint

    def calibrate(model):
        model(torch.ones(1, 8, dtype=torch.long))

    model.config.architectures = [type(model).__name__]
    quantization.quantize(model, copy.deepcopy(getattr(quantization, recipe)), calibrate)
    export_hf_checkpoint(model, export_dir=folder)


def write(case):
    config = AutoConfig.for_model(**copy.deepcopy(case["config"]))
    model = build(config, torch.bfloat16)
    matrices = [p for name, p in model.named_parameters() if p.dim() > 1 and not NOT_A_MATRIX.search(name)]
    weights = sum(matrix.numel() for matrix in matrices)
    if "compressed" in case:
        save_compressed(model, case["folder"], case["compressed"])
    elif "bitsandbytes" in case:
        save_bitsandbytes(model, case["folder"], case["bitsandbytes"])
    elif "modelopt" in case:
        save_modelopt(model, case["folder"], case["modelopt"])
    else:
        model.save_pretrained(case["folder"], max_shard_size="100KB")
    return weights


transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()
torch.set_num_threads(1)
cases = json.load(sys.stdin)
with contextlib.redirect_stdout(sys.stderr):
    answers = [write(case) for case in cases]
json.dump(answers, sys.stdout)
