"""PyTorch's side of torch.interop.test.ts: `save` makes files, `load` reads ours, `round` converts."""

import base64
import io
import json
import sys

import torch

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


def saved(value, **options):
    file = io.BytesIO()
    torch.save(value, file, **options)
    return base64.b64encode(file.getvalue()).decode()


def described(tensor):
    dtype = next(name for name, value in DTYPES.items() if value == tensor.dtype)
    return {"dtype": dtype, "shape": list(tensor.shape), "values": tensor.flatten().tolist()}


def save(_):
    torch.manual_seed(0)
    tensors = {}
    for name, dtype in DTYPES.items():
        base = torch.randn(6, 5, 40).to(dtype)
        views = {
            "whole": base,
            "slice": base[2:4, 1:],
            "stepped": base[::2, :, 3::7],
            "permuted": base.permute(2, 0, 1),
            "broadcast": base[1, 1].expand(3, 40),
            "scalar": base[1, 2, 3],
            "empty": base[:0],
            "negated": torch._neg_view(base[1]),
            "parameter": torch.nn.Parameter(base[0]),
        }
        tensors.update({f"{name} {kind}": view for kind, view in views.items()})
    plain = tensors["fp32 slice"]
    good = {name: {"file": saved(tensor), **described(tensor)} for name, tensor in tensors.items()}
    good["protocol 4"] = {"file": saved(plain, pickle_protocol=4), **described(plain)}
    torch.serialization.set_crc32_options(False)
    good["no checksums"] = {"file": saved(plain), **described(plain)}
    torch.serialization.register_package(0, lambda _: "cuda:0", lambda *_: None)
    good["tagged cuda:0"] = {"file": saved(plain), **described(plain)}
    others = {
        "int64": torch.arange(4),
        "fp64": plain.double(),
        "fp8": plain.to(torch.float8_e4m3fn),
        "sparse": plain.to_sparse(),
        "dict": {"x": plain},
        "list": [plain],
        "module": torch.nn.Linear(2, 2),
    }
    return {"good": good, "others": {name: saved(value) for name, value in others.items()}}


def load(files):
    return [described(torch.load(io.BytesIO(base64.b64decode(file)), weights_only=True)) for file in files]


def round_bits(bits):
    values = torch.tensor(bits, dtype=torch.int32).view(torch.float32)
    return {name: values.to(DTYPES[name]).view(torch.uint16).tolist() for name in ("bf16", "fp16")}


json.dump({"save": save, "load": load, "round": round_bits}[sys.argv[1]](json.load(sys.stdin)), sys.stdout)
