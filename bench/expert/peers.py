"""The Python side of the expert comparisons. Usage: peers.py SUITE THREADS DEVICE; then one JSON question a line."""

import io
import json
import statistics
import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2] / "test"))
warnings.simplefilter("ignore", FutureWarning)

# Each suite imports only what it needs: onnx and conda's PyTorch each bring a protobuf, and crash together.

HIDDEN = 4096
INTERMEDIATE = 11008
THREADS = int(sys.argv[2])
DEVICE = sys.argv[3]


def milliseconds(action):
    start = time.perf_counter()
    action()
    return (time.perf_counter() - start) * 1000


def median_after_warm_up(action, passes):
    action()
    return statistics.median(milliseconds(action) for _ in range(passes))


def loopback(transform):
    """Starts a server that answers with transform(bytes). Returns a function that calls it."""
    import grpc
    from ek_stubs import messages, services

    class Service(services.ExpertComputationServicer):
        def Forward(self, request, _):
            return messages.ExpertForwardReply(output_tensor=transform(request.tensor))

    server = grpc.server(ThreadPoolExecutor(10))
    services.add_ExpertComputationServicer_to_server(Service(), server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    stub = services.ExpertComputationStub(grpc.insecure_channel(f"127.0.0.1:{port}"))
    # The default argument keeps the server from being collected.
    return lambda data, _=server: stub.Forward(messages.ExpertForwardRequest(tensor=data)).output_tensor


def on_device(compute):
    """Takes and gives tensors in host memory, as a server does. On the CPU it copies nothing."""
    return lambda *tensors: compute(*(tensor.to(DEVICE, non_blocking=True) for tensor in tensors)).cpu()


def torch_dtype(name):
    import torch

    return {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}[name]


def torch_layers(dtype):
    import torch

    torch.set_num_threads(THREADS)
    sizes = [(HIDDEN, INTERMEDIATE), (HIDDEN, INTERMEDIATE), (INTERMEDIATE, HIDDEN)]
    return [torch.nn.Linear(*size, bias=False, dtype=dtype, device=DEVICE).requires_grad_(False) for size in sizes]


def torch_expert(layers):
    from torch.nn.functional import silu

    gate, up, down = layers
    return on_device(lambda x: down(silu(gate(x)) * up(x)))


def onnx_suite():
    import numpy
    import onnxruntime
    from onnx import TensorProto, helper, numpy_helper

    random = numpy.random.default_rng(1)
    shapes = {"gate": (HIDDEN, INTERMEDIATE), "up": (HIDDEN, INTERMEDIATE), "down": (INTERMEDIATE, HIDDEN)}
    weights = {name: (random.random(shape, "float32") * 2 - 1) / shape[0] ** 0.5 for name, shape in shapes.items()}
    steps = [
        ("MatMul", ["x", "gate"], "g"),
        ("MatMul", ["x", "up"], "u"),
        ("Sigmoid", ["g"], "s"),
        ("Mul", ["g", "s"], "a"),
        ("Mul", ["a", "u"], "h"),
        ("MatMul", ["h", "down"], "y"),
    ]
    graph = helper.make_graph(
        [helper.make_node(kind, inputs, [output]) for kind, inputs, output in steps],
        "expert",
        *([helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, HIDDEN])] for name in "xy"),
        [numpy_helper.from_array(values, name) for name, values in weights.items()],
    )
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)

    def answer(batch, passes):
        inputs = {"x": random.standard_normal((batch, HIDDEN), "float32")}
        return median_after_warm_up(lambda: session.run(None, inputs), passes)

    return answer


def torch_suite():
    import torch
    from torch.utils.mkldnn import MkldnnLinear

    dtypes = {"fp32": torch.float32, "bf16": torch.bfloat16}
    experts = {}
    for name, dtype in dtypes.items():
        layers = torch_layers(dtype)
        experts["PyTorch", name] = torch_expert(layers)
        if name == "fp32":
            experts["PyTorch oneDNN", name] = torch_expert([MkldnnLinear(layer, dtype) for layer in layers])

    def answer(peer, dtype, batch, passes):
        x = torch.randn(batch, HIDDEN).to(dtypes[dtype])
        return median_after_warm_up(lambda: experts[peer, dtype](x), passes)

    return answer


def gpu_suite():
    import torch
    from torch.nn.functional import linear, silu

    def fused_expert(layers):
        """Gate and up are one matrix, as serving engines hold them."""
        gate, up, down = (layer.weight for layer in layers)
        gate_up = torch.cat([gate, up])

        def compute(x):
            gate_sums, up_sums = linear(x, gate_up).chunk(2, dim=1)
            return linear(silu(gate_sums) * up_sums, down)

        return on_device(compute)

    experts = {}
    for dtype in ("fp32", "bf16", "fp16"):
        layers = torch_layers(torch_dtype(dtype))
        experts["PyTorch", dtype] = torch_expert(layers)
        experts["PyTorch fused", dtype] = fused_expert(layers)

    @torch.inference_mode()
    def answer(peer, dtype, batch, passes):
        x = torch.randn(batch, HIDDEN).to(torch_dtype(dtype))
        return median_after_warm_up(lambda: experts[peer, dtype](x), passes)

    return answer


def layer_suite():
    """A Qwen3-30B-A3B layer, with gate and up fused as transformers holds them."""
    import torch
    from torch.nn.functional import grouped_mm, linear, silu

    torch.set_num_threads(THREADS)
    experts = 128
    top_k = 8
    hidden = 2048
    inner = 768
    held = {}

    def activate(both):
        return silu(both[:, :inner]) * both[:, inner:]

    def loop(rows, counts, gate_up, down):
        used = [(expert, count) for expert, count in enumerate(counts.tolist()) if count]
        groups = zip(used, rows.split([count for _, count in used]))
        return torch.cat([linear(activate(linear(own, gate_up[expert])), down[expert]) for (expert, _), own in groups])

    def grouped(rows, counts, gate_up, down):
        ends = counts.cumsum(0).int()
        return grouped_mm(activate(grouped_mm(rows, gate_up.mT, offs=ends)), down.mT, offs=ends)

    def count_tokens(ids):
        # On a GPU, bincount waits for the device and histc does not. A CPU has no histc of integers.
        return ids.bincount(minlength=experts) if DEVICE == "cpu" else ids.histc(experts, 0, experts - 1)

    def layer(multiply, x, ids, weights, matrices):
        order = ids.flatten().argsort()
        tokens = order // top_k
        results = multiply(x[tokens], count_tokens(ids.flatten()), *matrices)
        return torch.zeros_like(x).index_add_(0, tokens, results * weights.flatten()[order, None].to(x.dtype))

    @torch.inference_mode()
    def answer(peer, dtype, tokens, passes):
        kind = torch_dtype(dtype)
        if dtype not in held:
            held.clear()
            shapes = [(experts, 2 * inner, hidden), (experts, hidden, inner)]
            held[dtype] = [torch.empty(shape, dtype=kind, device=DEVICE).uniform_(-0.03, 0.03) for shape in shapes]
        x = torch.randn(tokens, hidden).to(kind)
        routings = iter([torch.rand(tokens, experts).topk(top_k) for _ in range(passes + 1)])
        multiply = {"loop": loop, "grouped": grouped}[peer]
        compute = on_device(lambda x, weights, ids: layer(multiply, x, ids, weights, held[dtype]))
        return median_after_warm_up(lambda: compute(x, *next(routings)), passes)

    return answer


def default_run_suite():
    """The workload of the Python benchmark that bench-expert replaces, with tokens counted by wall time."""
    import torch

    def encode(tensor):
        file = io.BytesIO()
        torch.save(tensor, file)
        return file.getvalue()

    def decode(data):
        return torch.load(io.BytesIO(data), weights_only=True)

    expert = torch_expert(torch_layers(torch.float32))
    call = loopback(lambda data: encode(expert(decode(data))))
    x = torch.randn(32, HIDDEN, device=DEVICE)

    def send(count, lanes):
        with ThreadPoolExecutor(lanes) as pool:
            for _ in pool.map(lambda _: decode(call(encode(x))), range(count)):
                pass

    def answer():
        send(5, 1)
        return 100 * 32 / (milliseconds(lambda: send(100, 4)) / 1000)

    return answer


def echo_suite():
    call = loopback(lambda data: data)

    def answer(size, count):
        data = bytes(size)
        return [milliseconds(lambda: call(data)) for _ in range(count)]

    return answer


suites = {
    "torch": torch_suite,
    "onnx": onnx_suite,
    "gpu": gpu_suite,
    "layer": layer_suite,
    "default-run": default_run_suite,
    "echo": echo_suite,
}
suite = suites[sys.argv[1]]()
for line in sys.stdin:
    print(json.dumps(suite(**json.loads(line))), flush=True)
