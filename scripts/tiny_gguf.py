"""Writes a tiny Llama with seeded random weights and GPT-2's vocabulary, for tests of llama-server.

Usage: tiny_gguf.py OUTPUT.gguf [--seed N] [--moe]
"""

import argparse
import json
import os
import re
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import hf_hub_download

WIDTH, HEADS, CONTEXT = 64, 2, 32768
DENSE = {"layers": 2, "feed_forward": 128, "experts": 0}
# A layer's experts take 24 MiB, which a memory limit can tell from noise, and a token uses little of them.
MOE = {"layers": 6, "feed_forward": 512, "experts": 128}
END = "<|endoftext|>"
CHAT_TEMPLATE = (
    "{% for message in messages %}{{ message['role'] + ': ' + message['content'] + '\\n' }}{% endfor %}"
    "{% if add_generation_prompt %}{{ 'assistant:' }}{% endif %}"
)


def add_vocabulary(writer: gguf.GGUFWriter) -> list[str]:
    path = hf_hub_download("openai-community/gpt2", "tokenizer.json")
    bpe = json.loads(Path(path).read_text(encoding="utf-8"))["model"]
    tokens = sorted(bpe["vocab"], key=bpe["vocab"].get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if t == END else gguf.TokenType.NORMAL for t in tokens])
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in bpe["merges"]])
    writer.add_bos_token_id(tokens.index(END))
    writer.add_eos_token_id(tokens.index(END))
    writer.add_add_bos_token(False)
    writer.add_chat_template(CHAT_TEMPLATE)
    return tokens


def add_shape(writer: gguf.GGUFWriter, layers: int, feed_forward: int, experts: int) -> None:
    writer.add_name("tiny")
    writer.add_context_length(CONTEXT)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(feed_forward)
    writer.add_block_count(layers)
    writer.add_head_count(HEADS)
    writer.add_head_count_kv(HEADS)
    writer.add_rope_dimension_count(WIDTH // HEADS)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
    if experts:
        writer.add_expert_count(experts)
        writer.add_expert_used_count(2)


def add_weights(
    writer: gguf.GGUFWriter, tokens: list[str], seed: int, layers: int, feed_forward: int, experts: int
) -> None:
    random = np.random.default_rng(seed)

    def matrix(rows: int, columns: int, gain: float = 1) -> np.ndarray:
        return random.normal(0, gain / np.sqrt(columns), (rows, columns)).astype(np.float16)

    ones = np.ones(WIDTH, np.float32)
    writer.add_tensor("token_embd.weight", matrix(len(tokens), WIDTH))
    for layer in range(layers):
        block = {name: matrix(WIDTH, WIDTH) for name in ("attn_q", "attn_k", "attn_v", "attn_output")}
        ffn = {name: matrix(feed_forward, WIDTH) for name in ("ffn_gate", "ffn_up")}
        ffn |= {"ffn_down": matrix(WIDTH, feed_forward)}
        if experts:
            ffn = {f"{name}_exps": np.stack([tensor] * experts) for name, tensor in ffn.items()}
            ffn |= {"ffn_gate_inp": matrix(experts, WIDTH).astype(np.float32)}
        block |= ffn | {"attn_norm": ones, "ffn_norm": ones}
        for name, tensor in block.items():
            writer.add_tensor(f"blk.{layer}.{name}.weight", tensor)
    writer.add_tensor("output_norm.weight", ones)

    # Only a space and a word can win, so no token is half a character and no reply ends before its limit.
    output = matrix(len(tokens), WIDTH, gain=4)
    output[[not re.fullmatch("Ġ[a-z]{2,}", token) for token in tokens]] = 0
    writer.add_tensor("output.weight", output)


def main(output: str, seed: int, moe: bool) -> None:
    shape = MOE if moe else DENSE
    partial = f"{output}.partial"
    writer = gguf.GGUFWriter(partial, "llama")
    add_shape(writer, **shape)
    add_weights(writer, add_vocabulary(writer), seed, **shape)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    os.replace(partial, output)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("output")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--moe", action="store_true")
    main(**vars(parser.parse_args()))
