"""A grpcio and PyTorch peer for python.interop.test.ts: one JSON command a line."""

import base64
import io
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import torch

sys.path.append(str(Path(__file__).parents[3] / "test"))
from ek_stubs import messages, services

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
OPTIONS = [("grpc.max_receive_message_length", -1)]
VIEWS = {
    "matrix": lambda x: x[0].clone(),
    "vector": lambda x: x[1, 2],
    "3-D": lambda x: x,
    "slice": lambda x: x[1, 1:4],
    "transposed": lambda x: x[0].T.contiguous().T,
    "broadcast": lambda x: x[0, 0].expand(3, -1),
    "empty": lambda x: x[0, :0],
    "over 4 MiB": lambda x: x.repeat(4000, 1, 1),
}
weights = {}
servers = []


def encode(value):
    file = io.BytesIO()
    torch.save(value, file)
    return file.getvalue()


def decode(data):
    return torch.load(io.BytesIO(data), weights_only=True)


def expert(x):
    x = x.double()
    return (torch.nn.functional.silu(x @ weights["gate"].T) * (x @ weights["up"].T)) @ weights["down"].T


def set_weights(matrices):
    for name, (rows, data) in matrices.items():
        weights[name] = torch.frombuffer(bytearray(base64.b64decode(data)), dtype=torch.float32).view(rows, -1).double()


def send(port, data, **options):
    with grpc.insecure_channel(f"localhost:{port}", OPTIONS) as channel:
        request = messages.ExpertForwardRequest(layer=1, idx=2, tensor=data)
        return services.ExpertComputationStub(channel).Forward(request, timeout=60, **options).output_tensor


def call(port, view, dtype, gzip=False):
    torch.manual_seed(1)
    x = VIEWS[view](torch.randn(3, 5, weights["gate"].shape[1]).to(DTYPES[dtype]))
    y = decode(send(port, encode(x), compression=grpc.Compression.Gzip if gzip else None))
    error = float((y - expert(x)).abs().max() / expert(x).abs().max()) if x.numel() else 0
    return {"sameForm": y.shape == x.shape and y.dtype == x.dtype, "error": error}


def misuse(port, kind):
    hidden = weights["gate"].shape[1]
    payloads = {
        "truncated": lambda: encode(torch.ones(2, hidden))[:-100],
        "oversized": lambda: bytes(101 << 20),
        "vast broadcast": lambda: encode(torch.ones(hidden).expand(1 << 40, -1)),
        "wrong width": lambda: encode(torch.ones(2, hidden + 1)),
        "scalar": lambda: encode(torch.tensor(1.0)),
        "integers": lambda: encode(torch.ones(2, hidden, dtype=torch.int64)),
        "module": lambda: encode(torch.nn.Linear(2, 2)),
        "nothing": lambda: b"",
    }
    try:
        send(port, payloads[kind]())
    except grpc.RpcError as error:
        return error.code().name
    return "OK"


def serve(fail_every):
    class Service(services.ExpertComputationServicer):
        count = 0

        def Forward(self, request, context):
            self.count += 1
            if fail_every and self.count % fail_every == 0:
                context.abort(grpc.StatusCode.UNAVAILABLE, "busy, as planned")
            x = decode(request.tensor)
            assert request.batch_size == len(x)
            return messages.ExpertForwardReply(output_tensor=encode(expert(x).to(x.dtype)))

    server = grpc.server(ThreadPoolExecutor(1), options=OPTIONS)
    services.add_ExpertComputationServicer_to_server(Service(), server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    servers.append(server)
    return port


def validate(schema, document):
    import jsonschema

    return [error.message for error in jsonschema.Draft202012Validator(schema).iter_errors(document)]


COMMANDS = {command.__name__: command for command in (set_weights, call, misuse, serve, validate)}
for line in sys.stdin:
    arguments = json.loads(line)
    print(json.dumps(COMMANDS[arguments.pop("do")](**arguments)), flush=True)
