"""A Qwen3-30B-A3B layer in kt-kernel. Usage: kt_layer.py FORMAT THREADS; then one JSON question a line.

Its wrapper needs a GPU, so this calls its extension. It calls `forward` itself, because the queue that SGLang uses
keeps one more thread spinning.
"""

import importlib.util
import json
import os
import statistics
import sys
import time
from pathlib import Path

import numpy as np

EXPERTS, TOP_K, HIDDEN, INNER, MAX_TOKENS = 128, 8, 2048, 768, 512
FORMAT, THREADS = sys.argv[1], int(sys.argv[2])
# For each format: its classes with the fastest first, its bits, and the weights of a row that share a scale.
METHODS = {
    "int4": (["AMXInt4_KGroup_MOE", "AVX2RawInt4_MOE"], 4, 32),
    "mxfp4": (["AMXFP4_KGroup_MOE", "AVX2MXFP4_MOE"], 4, 32),
    "fp8": (["AMXFP8_MOE", "AVX2FP8_MOE"], 8, 128),
}
# With its lowest exponent bit clear, an E4M3 is never NaN.
E4M3_MASK = 0xF7

# The extension prints to stdout, which carries the answers.
answers = os.fdopen(os.dup(sys.stdout.fileno()), "w")
os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
random = np.random.default_rng(1)


def load_module(name, path):
    spec = importlib.util.spec_from_file_location(name, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def load_extension():
    """The build for this CPU, without the package's own start, which imports PyTorch."""
    package = Path(importlib.util.find_spec("kt_kernel").origin).parent
    variant = load_module("cpu_detect", package / "_cpu_detect.py").detect_cpu_features()
    return load_module("kt_kernel_ext", next(package.glob(f"_kt_kernel_ext_{variant}.*.so")))


def bf16(values):
    return (values.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16)


def random_matrices(outputs, inputs, bits, group_size):
    codes = random.integers(0, 256, (EXPERTS, outputs, inputs * bits // 8), np.uint8)
    if bits == 8:
        return codes & E4M3_MASK, np.full((EXPERTS, outputs // group_size, inputs // group_size), 2.0**-12, np.float32)
    return codes, bf16(np.full((EXPERTS, outputs, inputs // group_size), 2.0**-8))


extension = load_extension()
pool_config = extension.WorkerPoolConfig()
pool_config.subpool_count = 1
pool_config.subpool_numa_map = [0]
pool_config.subpool_thread_count = [THREADS]
pool = extension.CPUInfer(pool_config)

classes, bits, group_size = METHODS[FORMAT]
on_gpu = np.zeros(EXPERTS, np.uint8)
config = extension.moe.MOEConfig(EXPERTS, TOP_K, HIDDEN, INNER, on_gpu.ctypes.data)
config.pool = pool.backend_
config.max_len = MAX_TOKENS
config.quant_config.bits = bits
config.quant_config.group_size = group_size
shapes = {"gate": (INNER, HIDDEN), "up": (INNER, HIDDEN), "down": (HIDDEN, INNER)}
matrices = {name: random_matrices(*shape, bits, group_size) for name, shape in shapes.items()}
for name, (codes, scales) in matrices.items():
    setattr(config, f"{name}_projs", [[expert.ctypes.data for expert in codes]])
    setattr(config, f"{name}_scales", [[expert.ctypes.data for expert in scales]])
layer = next(getattr(extension.moe, name) for name in classes if hasattr(extension.moe, name))(config)
identity = np.arange(EXPERTS, dtype=np.int64)
pool.submit(layer.load_weights_task(identity.ctypes.data))
pool.sync()


def median_time(tokens, passes):
    count = np.array([tokens], np.int32)
    inputs = bf16(random.standard_normal((tokens, HIDDEN)))
    outputs = np.zeros_like(inputs)
    weights = np.full((tokens, TOP_K), 1 / TOP_K, np.float32)
    times = []
    for _ in range(passes):
        ids = random.random((tokens, EXPERTS)).argsort()[:, :TOP_K].copy()
        addresses = [array.ctypes.data for array in (ids, weights, inputs, outputs)]
        start = time.perf_counter()
        layer.forward(count.ctypes.data, TOP_K, *addresses, False)
        times.append((time.perf_counter() - start) * 1000)
    if not outputs.any():
        raise RuntimeError("kt-kernel computed nothing")
    return statistics.median(times)


# The first pass touches its scratch memory.
median_time(MAX_TOKENS, 1)
for line in sys.stdin:
    print(json.dumps(median_time(**json.loads(line))), file=answers, flush=True)
