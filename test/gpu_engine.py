#!/usr/bin/env python3
"""A small PyTorch server that takes real GPU memory as KTransformers would, and logs the same figures.

It reads the model's config.json for the sizes. Its errors are PyTorch's own. With --find-boundary it serves nothing:
it bisects the count of experts in PyTorch alone, and prints the largest that survives a long prompt.
"""

import argparse
import bisect
import json
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import torch

GIB = 2**30
BF16_BYTES = 2
# The weights other than the experts, and what a long prompt takes beside one whole layer of experts.
OTHER_BYTES = 3 * GIB
ACTIVATION_BYTES = 2 * GIB
# Each token multiplies two matrices of this size, so that the GPU draws power.
BUSY_SIZE = 8192

parser = argparse.ArgumentParser(allow_abbrev=False)
parser.add_argument("--model-path", type=Path, required=True)
parser.add_argument("--port", type=int)
parser.add_argument("--kt-num-gpu-experts", type=int, default=1)
parser.add_argument("--kt-gpu-prefill-token-threshold", type=int, default=4096)
parser.add_argument("--max-total-tokens", type=int, default=40000)
parser.add_argument("--find-boundary", action="store_true")
flags, _ = parser.parse_known_args()

config = json.loads((flags.model_path / "config.json").read_text())
layers = config["num_hidden_layers"]
expert_bytes = 3 * config["hidden_size"] * config["moe_intermediate_size"] * BF16_BYTES
token_bytes = 2 * layers * config["num_key_value_heads"] * config["head_dim"] * BF16_BYTES

# PyTorch takes about 72 MiB for each thread that multiplies. With one such thread, as under an engine's scheduler, the
# peak of memory does not depend on the number of requests or on their timing.
gpu_thread = ThreadPoolExecutor(max_workers=1)


def on_gpu_thread(action, *args):
    return gpu_thread.submit(action, *args).result()


def allocate(size):
    return torch.empty(size, dtype=torch.uint8, device="cuda")


def free_gib():
    return torch.cuda.mem_get_info()[0] / GIB


def load(gpu_experts, log):
    """Gives the tensors that the server keeps. The last is the matrix that each token multiplies."""
    free_at_start = free_gib()
    log(f"Load weight begin. avail mem={free_at_start:.2f} GB")
    log(f"Using kt_num_gpu_experts={gpu_experts} per layer, total GPU experts: {gpu_experts * layers}")
    held = [allocate(OTHER_BYTES), *(allocate(gpu_experts * expert_bytes) for _ in range(layers))]
    log(f"Load weight end. avail mem={free_gib():.2f} GB, mem usage={free_at_start - free_gib():.2f} GB.")
    held.append(allocate(flags.max_total_tokens * token_bytes))
    log(f"Memory pool end. avail mem={free_gib():.2f} GB")
    held.append(torch.randn(BUSY_SIZE, BUSY_SIZE, dtype=torch.bfloat16, device="cuda"))
    make_token(held)
    log(f"max_total_num_tokens={flags.max_total_tokens}, available_gpu_mem={free_gib():.2f} GB")
    return held


def make_token(held):
    torch.mm(held[-1], held[-1])
    torch.cuda.synchronize()


def prefill_long_prompt():
    """Holds a layer of experts and the activations at the same time, and then frees them."""
    held = [allocate(config["num_experts"] * expert_bytes), allocate(ACTIVATION_BYTES)]
    held.clear()


def survives(gpu_experts):
    torch.cuda.empty_cache()
    try:
        held = load(gpu_experts, log=lambda _: None)
        prefill_long_prompt()
        make_token(held)
        return True
    except torch.OutOfMemoryError:
        return False


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def begin(self, status, content_type="application/json"):
        self.send_response(status)
        self.send_header("content-type", content_type)
        self.end_headers()

    def send_event(self, event):
        self.wfile.write(f"data: {json.dumps(event)}\n\n".encode())

    def do_GET(self):
        self.begin(200 if self.path in ("/health", "/v1/models") else 404)
        self.wfile.write(json.dumps({"data": [{"id": "gpu-engine"}]}).encode())

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if self.path != "/v1/completions":
            return self.begin(404)
        prompt = request["prompt"]
        prompt_tokens = len(prompt.split() if isinstance(prompt, str) else prompt)
        if prompt_tokens >= flags.kt_gpu_prefill_token_threshold:
            on_gpu_thread(prefill_long_prompt)
        self.begin(200, "text/event-stream")
        output_tokens = request["max_tokens"]
        for index in range(1, output_tokens + 1):
            on_gpu_thread(make_token, weights)
            finish_reason = "length" if index == output_tokens else None
            self.send_event({"choices": [{"index": 0, "text": " word", "finish_reason": finish_reason}]})
        self.send_event({"choices": [], "usage": {"prompt_tokens": prompt_tokens, "completion_tokens": output_tokens}})
        self.wfile.write(b"data: [DONE]\n\n")


class Server(ThreadingHTTPServer):
    request_queue_size = 128


if flags.find_boundary:
    counts = range(1, config["num_experts"] + 1)
    print(bisect.bisect(counts, False, key=lambda count: not survives(count)))
else:
    weights = on_gpu_thread(load, flags.kt_num_gpu_experts, lambda line: print(line, flush=True))
    Server(("127.0.0.1", flags.port), Handler).serve_forever()
