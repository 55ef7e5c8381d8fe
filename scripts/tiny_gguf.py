"""Writes a two-layer Llama with seeded random weights and GPT-2's vocabulary, for tests of llama-server.

Usage: tiny_gguf.py OUTPUT.gguf [SEED]
"""

import json
import os
import re
import sys
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import hf_hub_download

WIDTH, FEED_FORWARD, HEADS, LAYERS, CONTEXT = 64, 128, 2, 2, 32768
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


def add_shape(writer: gguf.GGUFWriter) -> None:
    writer.add_name("tiny")
    writer.add_context_length(CONTEXT)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(FEED_FORWARD)
    writer.add_block_count(LAYERS)
    writer.add_head_count(HEADS)
    writer.add_head_count_kv(HEADS)
    writer.add_rope_dimension_count(WIDTH // HEADS)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)


def add_weights(writer: gguf.GGUFWriter, tokens: list[str], seed: int) -> None:
    random = np.random.default_rng(seed)

    def matrix(rows: int, columns: int, gain: float = 1) -> np.ndarray:
        return random.normal(0, gain / np.sqrt(columns), (rows, columns)).astype(np.float16)

    ones = np.ones(WIDTH, np.float32)
    writer.add_tensor("token_embd.weight", matrix(len(tokens), WIDTH))
    for layer in range(LAYERS):
        block = {name: matrix(WIDTH, WIDTH) for name in ("attn_q", "attn_k", "attn_v", "attn_output")}
        block |= {name: matrix(FEED_FORWARD, WIDTH) for name in ("ffn_gate", "ffn_up")}
        block |= {"ffn_down": matrix(WIDTH, FEED_FORWARD), "attn_norm": ones, "ffn_norm": ones}
        for name, tensor in block.items():
            writer.add_tensor(f"blk.{layer}.{name}.weight", tensor)
    writer.add_tensor("output_norm.weight", ones)

    # Only a space and a word can win, so no token is half a character and no reply ends before its limit.
    output = matrix(len(tokens), WIDTH, gain=4)
    output[[not re.fullmatch("Ġ[a-z]{2,}", token) for token in tokens]] = 0
    writer.add_tensor("output.weight", output)


def main(output: str, seed: str = "1") -> None:
    partial = f"{output}.partial"
    writer = gguf.GGUFWriter(partial, "llama")
    add_shape(writer)
    add_weights(writer, add_vocabulary(writer), int(seed))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    os.replace(partial, output)


if __name__ == "__main__":
    main(*sys.argv[1:])
