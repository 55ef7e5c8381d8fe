"""Writes tiny checkpoints with transformers, and compares a server with its MoE blocks: one JSON command a line."""

import io
import json
import sys
from pathlib import Path

import grpc
import safetensors.torch
import torch
import transformers
from transformers.integrations.finegrained_fp8 import Fp8Quantize

sys.path.append(str(Path(__file__).parents[3] / "test"))
from ek_stubs import messages, services, v1, v1_services, v2, v2_services

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()

DTYPES = {"fp16": torch.float16, "bf16": torch.bfloat16, "fp32": torch.float32}
HIDDEN, INNER, EXPERTS, LAYER, TOKENS = 96, 64, 6, 1, 9
COMMON = dict(
    hidden_size=HIDDEN, num_hidden_layers=2, num_attention_heads=2, num_key_value_heads=2, num_experts_per_tok=3,
    vocab_size=32, intermediate_size=INNER, initializer_range=0.15, bos_token_id=0, eos_token_id=1,
)
FAMILIES = {
    "qwen3_moe": dict(num_experts=EXPERTS, moe_intermediate_size=INNER),
    "mixtral": dict(num_local_experts=EXPERTS),
    "deepseek_v3": dict(
        n_routed_experts=EXPERTS, moe_intermediate_size=INNER, first_k_dense_replace=1, n_group=2, topk_group=2,
        q_lora_rank=32, kv_lora_rank=32, qk_rope_head_dim=32, qk_nope_head_dim=32, v_head_dim=32,
    ),
}
VISION = dict(depth=1, hidden_size=16, intermediate_size=16, num_heads=2, out_hidden_size=HIDDEN, deepstack_visual_indexes=[0])
cases = {}


def build(family):
    if family == "qwen3_vl_moe":
        config = transformers.AutoConfig.for_model(family, text_config=COMMON | FAMILIES["qwen3_moe"], vision_config=VISION)
        return transformers.AutoModelForImageTextToText.from_config(config)
    config = transformers.AutoConfig.for_model(family, **COMMON, **FAMILIES[family])
    return transformers.AutoModelForCausalLM.from_config(config)


def rewrite(folder, change):
    file = Path(folder, "model.safetensors")
    safetensors.torch.save_file(change(safetensors.torch.load_file(file)), file, {"format": "pt"})


def quantize(folder, scale_fmt):
    """With the library's own operation: its quantiser as a whole needs a GPU."""
    settings = transformers.FineGrainedFP8Config(weight_block_size=(16, 32), scale_fmt=scale_fmt)
    operation = Fp8Quantize(type("Quantizer", (), {"quantization_config": settings}))
    rewrite(folder, lambda all: all | operation.convert({name: all[name] for name in all if ".experts." in name}))
    config = transformers.AutoConfig.from_pretrained(folder)
    config.quantization_config = settings
    config.save_pretrained(folder)


def write(folder, family, dtype, fused=False, sharded=False, transposed=False, fp8=None):
    """Returns the name of one routed tensor, and the number of shards."""
    torch.manual_seed(1)
    model = build(family).to(DTYPES[dtype])
    model.save_pretrained(folder, save_original_format=not fused, max_shard_size="100KB" if sharded else "1GB")
    if transposed:
        rewrite(folder, lambda all: {name: each.mT.contiguous() if ".experts." in name else each for name, each in all.items()})
    source = folder
    if fp8:
        # On a CPU the library ignores the scales of fused tensors, so it reads the same weights unfused.
        source = f"{folder}/unfused"
        model.save_pretrained(source)
        for each in (folder, source):
            quantize(each, fp8)
    options = {"quantization_config": transformers.FineGrainedFP8Config(dequantize=True)} if fp8 else {}
    loaded = type(model).from_pretrained(source, dtype=DTYPES[dtype], experts_implementation="eager", **options)
    block = next(module for name, module in loaded.named_modules() if name.endswith(f"layers.{LAYER}.mlp"))

    # The block's own router picks the experts. Shared experts are not a worker's job.
    x, seen = torch.randn(TOKENS, HIDDEN).to(DTYPES[dtype]), []
    block.experts.register_forward_pre_hook(lambda _, arguments: seen.extend(arguments))
    shared = block.shared_experts(x) if hasattr(block, "shared_experts") else None
    cases[folder] = x, block(x[None])[0], shared, seen[1], seen[2].float()
    shards = sorted(Path(folder).glob("*.safetensors"))
    return max(name for shard in shards for name in safetensors.torch.load_file(shard) if ".experts." in name), len(shards)


def call_v0(channel, x, ids, weights):
    total = torch.zeros(x.shape)
    for expert in ids.unique().tolist():
        rows, slots = torch.where(ids == expert)
        file = io.BytesIO()
        torch.save(x[rows], file)
        request = messages.ExpertForwardRequest(layer=LAYER, idx=expert, batch_size=len(rows), tensor=file.getvalue())
        reply = services.ExpertComputationStub(channel).Forward(request).output_tensor
        total[rows] += weights[rows, slots, None] * torch.load(io.BytesIO(reply), weights_only=True)
    return total


def call_v1(channel, x, ids, weights):
    sequences = [v1.ForwardReq.SequenceInfo(experts=[f"tiny/l{LAYER}-e{each}" for each in row]) for row in ids.tolist()]
    request = v1.ForwardReq(instance_id="any", sequences=sequences, tensor=safetensors.torch.save({"data": x}))
    reply = v1_services.ComputationServiceStub(channel).Forward(request).output_tensor
    return (safetensors.torch.load(reply)["data"] * weights[..., None]).sum(1)


def execute(channel, x, ids, weights):
    raw = lambda tensor: tensor.contiguous().view(torch.uint8).numpy().tobytes()
    request = v2.ExecuteRequest(
        layer_id=LAYER, token_count=len(x), hidden_dim=HIDDEN, top_k=ids.shape[1], dtype=list(DTYPES.values()).index(x.dtype) + 1,
        hidden_states=raw(x), expert_ids=raw(ids.int()), routing_weights=raw(weights),
    )
    return v2_services.ComputationServiceStub(channel).Execute(request, timeout=60)


def call_v2(channel, x, ids, weights):
    """In two halves, as a layer on two workers is."""
    halves = [execute(channel, x, ids.where(own, -1), weights * own) for own in (ids < 3, ids >= 3)]
    return sum(torch.frombuffer(bytearray(half.partial_output), dtype=x.dtype).float().view(x.shape) for half in halves)


def compare(folder, port):
    """For each protocol, the largest error relative to a value's size plus the typical size."""
    x, expected, shared, ids, weights = cases[folder]
    expected = expected.float()
    with grpc.insecure_channel(f"127.0.0.1:{port}") as channel:
        outputs = [call(channel, x, ids, weights) + (0 if shared is None else shared) for call in (call_v0, call_v1, call_v2)]
    return [((each - expected).abs() / (expected.abs() + expected.std())).max().item() for each in outputs]


def refusals(folder, port, tokens):
    """The status for an expert out of range, in a v2 request of that many tokens."""
    with grpc.insecure_channel(f"127.0.0.1:{port}") as channel:
        try:
            execute(channel, cases[folder][0][:1].repeat(tokens, 1), torch.full((tokens, 1), EXPERTS), torch.ones(tokens, 1))
        except grpc.RpcError as error:
            return error.code().name, error.details()


with torch.no_grad():
    for line in sys.stdin:
        command = json.loads(line)
        print(json.dumps(globals()[command.pop("do")](**command)), flush=True)
