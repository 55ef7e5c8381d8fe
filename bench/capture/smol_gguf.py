"""Converts SmolLM2-135M-Instruct to a Q8_0 GGUF: a model that is small enough for any CPU and knows some answers.

Usage: smol_gguf.py OUTPUT.gguf
"""

import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import snapshot_download


def read_bf16_safetensors(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    content = np.memmap(path, mode="r")
    data_start = 8 + int(content[:8].view("<u8")[0])
    for name, entry in json.loads(content[8:data_start].tobytes()).items():
        if name != "__metadata__":
            start, end = (data_start + offset for offset in entry["data_offsets"])
            bits = np.array(content[start:end]).view("<u2").astype("<u4") << 16
            yield name, bits.view("<f4").reshape(entry["shape"])


def pair_rotary_rows(matrix: np.ndarray, head_size: int) -> np.ndarray:
    """transformers rotates row i of a head with row i + half; llama.cpp rotates neighbours."""
    within = np.arange(head_size).reshape(2, -1).T.ravel()
    return matrix[(np.arange(0, len(matrix), head_size)[:, None] + within).ravel()]


def add_vocabulary(writer: gguf.GGUFWriter, folder: Path) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_text(encoding="utf-8"))
    ids = tokenizer["model"]["vocab"]
    special = {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(ids, key=ids.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


def main(output: str) -> None:
    folder = Path(
        snapshot_download("HuggingFaceTB/SmolLM2-135M-Instruct", allow_patterns=["*.json", "model.safetensors"])
    )
    config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
    writer = gguf.GGUFWriter(f"{output}.partial", "llama")
    for add, key in {
        writer.add_context_length: "max_position_embeddings",
        writer.add_embedding_length: "hidden_size",
        writer.add_feed_forward_length: "intermediate_size",
        writer.add_block_count: "num_hidden_layers",
        writer.add_head_count: "num_attention_heads",
        writer.add_head_count_kv: "num_key_value_heads",
        writer.add_layer_norm_rms_eps: "rms_norm_eps",
        writer.add_rope_freq_base: "rope_theta",
    }.items():
        add(config[key])
    add_vocabulary(writer, folder)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in read_bf16_safetensors(folder / "model.safetensors"):
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            tensor = pair_rotary_rows(tensor, config["hidden_size"] // config["num_attention_heads"])
        kind = gguf.GGMLQuantizationType.Q8_0 if tensor.ndim == 2 else gguf.GGMLQuantizationType.F32
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), gguf.quantize(tensor, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    os.replace(f"{output}.partial", output)


if __name__ == "__main__":
    main(*sys.argv[1:])
