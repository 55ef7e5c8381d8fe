"""Writes tiny MoE models with `gguf` and llama.cpp's own programs, and decodes their experts with `gguf`.

Reads one JSON command a line. The decoded matrices go to FOLDER/decoded/LAYER.EXPERT.MATRIX, as raw fp32.
"""

import json
import subprocess
import sys
from pathlib import Path

import gguf
import numpy as np

PROGRAMS = Path(sys.executable).parent
HIDDEN, EXPERTS = 256, 3


def write_floats(path, layers, inner, fused):
    random = np.random.default_rng(1)
    writer = gguf.GGUFWriter(path, "qwen3moe")
    writer.add_block_count(layers)
    writer.add_context_length(64)
    writer.add_embedding_length(HIDDEN)
    writer.add_feed_forward_length(inner)
    writer.add_expert_feed_forward_length(inner)
    writer.add_head_count(2)
    writer.add_head_count_kv(2)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_expert_count(EXPERTS)
    writer.add_expert_used_count(2)
    shapes = {"gate_up": (2 * inner, HIDDEN)} if fused else {"gate": (inner, HIDDEN), "up": (inner, HIDDEN)}
    shapes["down"] = (HIDDEN, inner)
    for layer in range(layers):
        for name, shape in shapes.items():
            # Heavy tails give the groups of a superblock scales that differ, and so use every bit of them.
            weights = random.standard_t(3, (EXPERTS, *shape)) / np.sqrt(3 * shape[1])
            writer.add_tensor(f"blk.{layer}.ffn_{name}_exps.weight", weights.astype(np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def run(program, *arguments):
    done = subprocess.run([PROGRAMS / program, *arguments], capture_output=True, text=True)
    if done.returncode != 0:
        raise RuntimeError(done.stderr)


def save_decoded(path, folder):
    folder.mkdir()
    for tensor in gguf.GGUFReader(path).tensors:
        _, layer, module, _ = tensor.name.split(".")
        names = module.removeprefix("ffn_").removesuffix("_exps").split("_")
        for expert, weights in enumerate(gguf.dequantize(tensor.data, tensor.tensor_type)):
            for name, matrix in zip(names, np.split(weights, len(names))):
                matrix.astype(np.float32).tofile(folder / f"{layer}.{expert}.{name}")


def write(folder, recipe, pure=True, layers=1, inner=512, fused=False, split=False):
    """Returns the path of the model's first file. Without `pure`, llama.cpp mixes types as it does in published files."""
    folder = Path(folder)
    model = folder / "model.gguf"
    write_floats(folder / "floats.gguf", layers, inner, fused)
    run("llama-quantize", *(["--pure"] if pure else []), folder / "floats.gguf", model, recipe, "1")
    save_decoded(model, folder / "decoded")
    if not split:
        return str(model)
    run("llama-gguf-split", "--split-max-tensors", "5", model, folder / "part")
    model.unlink()
    return str(min(folder.glob("part-*.gguf")))


for line in sys.stdin:
    print(json.dumps(write(**json.loads(line))), flush=True)
