"""Writes tiny MoE checkpoints with each format's own package, and decodes their experts with it.

Reads one JSON command a line, and answers with the dtype that the package decodes to. The decoded matrices go to
FOLDER/decoded/LAYER.EXPERT.MATRIX, as raw fp32.
"""

import contextlib
import importlib.machinery
import json
import sys
from pathlib import Path
from unittest.mock import MagicMock

import safetensors.torch
import torch
import transformers

sys.path.append(str(Path(__file__).parents[3] / ".peers" / "quantizers"))
# AutoRound imports this large package, and needs it only to calibrate.
sys.modules["datasets"] = MagicMock(__spec__=importlib.machinery.ModuleSpec("datasets", None))

HIDDEN, INNER, EXPERTS = 256, 384, 3
SIZES = dict(
    hidden_size=HIDDEN, num_hidden_layers=1, num_attention_heads=2, num_key_value_heads=2, num_experts_per_tok=2, vocab_size=32
)
DTYPE_NAMES = {torch.float32: "fp32", torch.bfloat16: "bf16", torch.float16: "fp16"}


def random_linear(outputs, inputs, dtype):
    linear = torch.nn.Linear(inputs, outputs, bias=False)
    # Heavy tails give the groups scales that differ.
    linear.weight.data = torch.distributions.StudentT(3).sample((outputs, inputs)) / (3 * inputs) ** 0.5
    return linear.to(dtype)


def compressed_tensors(shape, preset, weights=None):
    from compressed_tensors.compressors import compress_module, decompress_module
    from compressed_tensors.quantization import initialize_module_for_quantization, preset_name_to_scheme
    from compressed_tensors.quantization.utils import calculate_qparams, generate_gparam

    scheme = preset_name_to_scheme(preset, ["Linear"])
    scheme.weights = type(scheme.weights)(**scheme.weights.model_dump() | (weights or {}))
    linear = random_linear(*shape, torch.bfloat16)
    initialize_module_for_quantization(linear, scheme)

    # llm-compressor's observers would do this: each scale comes from the range of its weights.
    down, across = (*linear.weight_scale.shape, 1)[:2]
    low, high = linear.weight.view(down, shape[0] // down, across, -1).transpose(1, 2).flatten(2).aminmax(dim=2)
    global_scale = None
    if hasattr(linear, "weight_global_scale"):
        global_scale = generate_gparam(low.min(), high.max())
        linear.weight_global_scale.copy_(global_scale)
    scale, zero_point = calculate_qparams(low, high, scheme.weights, global_scale)
    linear.weight_scale.copy_(scale.view(linear.weight_scale.shape))
    linear.weight_zero_point.copy_(zero_point.view(linear.weight_scale.shape))

    compress_module(linear)
    tensors = {name: tensor.clone() for name, tensor in linear.state_dict().items()}
    config = {
        "quant_method": "compressed-tensors",
        "format": scheme.format,
        "quantization_status": "compressed",
        "config_groups": {"group_0": scheme.model_dump(mode="json")},
    }
    decompress_module(linear)
    return tensors, linear.weight, config


def integer_grid(linear, group_size):
    low, high = linear.weight.float().view(linear.out_features, -1, group_size).aminmax(dim=2)
    scales = ((high - low) / 15).half()
    return scales, (-low / scales).round().clamp(1, 15)


def gptq(shape, group_size, checkpoint_format="gptq", desc_act=False):
    """With AutoRound, whose two layers pack the first and the second version of the format."""
    from auto_round_extension.torch import qlinear_torch, qlinear_torch_zp

    outputs, inputs = shape
    linear = random_linear(*shape, torch.float16)
    module = qlinear_torch_zp if checkpoint_format == "gptq" else qlinear_torch
    packed = module.QuantLinear(4, group_size, inputs, outputs, False)
    packed.device = "cpu"
    packed.pack(linear, *integer_grid(linear, inputs if group_size == -1 else group_size), device="cpu")
    decoded = packed(torch.eye(inputs, dtype=torch.float16)).T
    if desc_act:
        # AutoRound's own decoding of g_idx fails for a matrix that is not square. So each input's codes are moved
        # here, with g_idx to say which group they came from, and its decoded weights move with them.
        order = torch.randperm(inputs)
        shifts = torch.arange(0, 32, 4)[:, None]
        codes = (packed.qweight[:, None] >> shifts & 15).view(inputs, outputs)[order]
        packed.qweight = (codes.view(-1, 8, outputs) << shifts).sum(1).int()
        packed.register_buffer("g_idx", (order // group_size).int())
        decoded = decoded[:, order]
    config = dict(quant_method="gptq", bits=4, group_size=group_size, desc_act=desc_act, checkpoint_format=checkpoint_format)
    return packed.state_dict(), decoded, config


def awq(shape, group_size):
    from auto_round.export.export_to_awq.utils import WQLinear_GEMM, dequantize_gemm

    linear = random_linear(*shape, torch.float16)
    scales, zeros = integer_grid(linear, group_size)
    packed = WQLinear_GEMM.from_linear(linear, 4, group_size, scales=scales.T, zeros=zeros.T, device="cpu")
    decoded = dequantize_gemm(packed.qweight, packed.qzeros, packed.scales, 4, group_size).T
    return packed.state_dict(), decoded, dict(quant_method="awq", bits=4, group_size=group_size, version="gemm")


def modelopt(shape):
    from modelopt.torch.quantization.qtensor import NVFP4QTensor

    packed, scale, global_scale = NVFP4QTensor.quantize(random_linear(*shape, torch.float32).weight, 16)
    decoded = packed.dequantize(scale=scale, double_scale=global_scale, block_sizes={-1: 16})
    tensors = {"weight": packed._quantized_data, "weight_scale": scale, "weight_scale_2": global_scale}
    return tensors, decoded, dict(quant_method="modelopt", quant_algo="NVFP4", group_size=16)


def block_fp8(shape, scale_fmt, block):
    from transformers.integrations.finegrained_fp8 import Fp8Dequantize, Fp8Quantize

    settings = transformers.FineGrainedFP8Config(weight_block_size=tuple(block), scale_fmt=scale_fmt)
    quantizer = type("Quantizer", (), {"quantization_config": settings})
    named = Fp8Quantize(quantizer).convert({"linear.weight": random_linear(*shape, torch.float32).weight})
    tensors = {name.removeprefix("linear."): tensor for name, tensor in named.items()}
    decoded = Fp8Dequantize(quantizer)._dequantize_one(tensors["weight"], tensors["weight_scale_inv"], torch.float32)
    return tensors, decoded, settings.to_dict()


def save_decoded(folder, expert, name, matrix):
    matrix.float().contiguous().numpy().tofile(folder / "decoded" / f"0.{expert}.{name}")


def write_gpt_oss(folder):
    """Also saves some tokens, and what transformers' own experts make of them."""
    from modelopt.torch.quantization.qtensor import MXFP4QTensor
    from transformers.integrations.mxfp4 import convert_moe_packed_tensors
    from transformers.models.gpt_oss.modeling_gpt_oss import GptOssExperts

    config = transformers.GptOssConfig(**SIZES, intermediate_size=INNER, num_local_experts=EXPERTS)
    config._experts_implementation = "eager"
    experts = GptOssExperts(config)
    tensors = {}
    for name, (outputs, inputs) in {"gate_up_proj": (2 * INNER, HIDDEN), "down_proj": (HIDDEN, INNER)}.items():
        # The weights are large, so that many values reach the clamp at 7.
        packed, scales = MXFP4QTensor.quantize(5 * random_linear(EXPERTS * outputs, inputs, torch.float32).weight, 32)
        blocks = packed._quantized_data.view(EXPERTS, outputs, -1, 16)
        scales = scales.view(EXPERTS, outputs, -1)
        bias = torch.randn(EXPERTS, outputs).bfloat16()
        tensors |= {f"{name}_blocks": blocks, f"{name}_scales": scales, f"{name}_bias": bias}
        getattr(experts, name).copy_(convert_moe_packed_tensors(blocks, scales))
        getattr(experts, f"{name}_bias").copy_(bias)

    tokens = torch.randn(5, HIDDEN)
    tokens.numpy().tofile(folder / "tokens")
    for expert in range(EXPERTS):
        gate_up = experts.gate_up_proj[expert].T
        matrices = {"gate": gate_up[::2], "up": gate_up[1::2], "down": experts.down_proj[expert].T}
        for name, matrix in matrices.items():
            save_decoded(folder, expert, name, matrix)
        outputs = experts(tokens, torch.full((len(tokens), 1), expert), torch.ones(len(tokens), 1))
        outputs.numpy().tofile(folder / f"outputs.{expert}")
    config.quantization_config = {"quant_method": "mxfp4"}
    return config, tensors, torch.float32


def write_qwen(folder, quantize, options):
    config = transformers.Qwen3MoeConfig(**SIZES, moe_intermediate_size=INNER, num_experts=EXPERTS, dtype="bfloat16")
    tensors = {}
    for expert in range(EXPERTS):
        for name, shape in {"gate": (INNER, HIDDEN), "up": (INNER, HIDDEN), "down": (HIDDEN, INNER)}.items():
            parts, decoded, config.quantization_config = quantize(shape, **options)
            tensors |= {f"{expert}.{name}_proj.{part}": tensor for part, tensor in parts.items()}
            save_decoded(folder, expert, name, decoded)
    return config, tensors, decoded.dtype


def write(folder, writer, **options):
    torch.manual_seed(1)
    folder = Path(folder)
    (folder / "decoded").mkdir()
    config, tensors, dtype = write_gpt_oss(folder) if writer == "gpt_oss" else write_qwen(folder, globals()[writer], options)
    config.save_pretrained(folder)
    named = {f"model.layers.0.mlp.experts.{name}": tensor.contiguous() for name, tensor in tensors.items()}
    safetensors.torch.save_file(named, folder / "model.safetensors")
    return DTYPE_NAMES[dtype]


transformers.logging.set_verbosity_error()
with torch.no_grad():
    for line in sys.stdin:
        with contextlib.redirect_stdout(sys.stderr):
            answer = write(**json.loads(line))
        print(json.dumps(answer), flush=True)
