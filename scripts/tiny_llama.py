"""Writes a tiny Llama with seeded random weights as safetensors, for tests of the engines that read that format.

Usage: tiny_llama.py TOKENIZER_FOLDER OUTPUT_FOLDER [--moe]

With --moe it is a Qwen3 mixture of experts of the same size.
"""

import re
import sys

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, LlamaConfig, Qwen3MoeConfig

# vLLM's CPU attention takes no head of fewer than 32 values.
WIDTH, HEADS, LAYERS, CONTEXT = 64, 2, 2, 32768
# Larger weights than the default spread the logits, so rounding does not change which token wins.
WEIGHT_DEVIATION = 0.3
EXPERTS = 8
SEED = 1


def main(tokenizer_folder: str, output_folder: str, *flags: str) -> None:
    tokenizer = AutoTokenizer.from_pretrained(tokenizer_folder, model_max_length=CONTEXT)
    sizes = dict(
        vocab_size=len(tokenizer),
        hidden_size=WIDTH,
        intermediate_size=2 * WIDTH,
        num_hidden_layers=LAYERS,
        num_attention_heads=HEADS,
        max_position_embeddings=CONTEXT,
        initializer_range=WEIGHT_DEVIATION,
        bos_token_id=tokenizer.bos_token_id,
        eos_token_id=tokenizer.eos_token_id,
    )
    if "--moe" in flags:
        config = Qwen3MoeConfig(
            **sizes, num_key_value_heads=HEADS, num_experts=EXPERTS, num_experts_per_tok=2, moe_intermediate_size=WIDTH
        )
    else:
        config = LlamaConfig(**sizes)
    torch.manual_seed(SEED)
    model = AutoModelForCausalLM.from_config(config)

    # Only a space and a word can win, so no token is half a character and no reply ends before its limit.
    tokens = tokenizer.convert_ids_to_tokens(list(range(len(tokenizer))))
    is_word = torch.tensor([re.fullmatch("Ġ[a-z]{2,}", token) is not None for token in tokens])
    model.lm_head.weight.data[~is_word] = 0

    model.save_pretrained(output_folder)
    tokenizer.save_pretrained(output_folder)


if __name__ == "__main__":
    main(*sys.argv[1:])
