import { existsSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { classifyLogLine } from "./classify.js";

const data = new URL("../../../../../shared/data/", import.meta.url);
const labelled = new URL("log-lines.json", data);
const recording = new URL("sglang-capture/out-gb10/server-default.log", data);

test.skipIf(!existsSync(labelled))("every line of the labelled set gets its class", () => {
  const { lines } = JSON.parse(readFileSync(labelled, "utf8"));
  expect(lines.length).toBeGreaterThan(30);
  expect(lines.map(({ line }) => [line, classifyLogLine(line)])).toEqual(
    lines.map((entry) => [entry.line, entry.class]),
  );
});

test.skipIf(!existsSync(recording))("a recorded good start of SGLang has no failure in it", () => {
  const classes = readFileSync(recording, "utf8").split("\n").map(classifyLogLine);
  const start = new Set(classes.slice(0, classes.indexOf("ready") + 1));
  expect([...start].sort()).toEqual(["listening-not-ready", "other", "progress", "ready"]);
});

test("a made-up good start of SGLang has no failure in it", () => {
  const log = [
    "[t] server_args=ServerArgs(model_path='m', enable_memory_saver=False)",
    "[t] Init torch distributed begin.",
    "[t] Load weight begin. avail mem=20.00 GB",
    "[t] KV Cache is allocated. #tokens: 1000",
    "[t] Capture cuda graph begin. This can take up to several minutes.",
    "[t] INFO:     Application startup complete.",
    "[t] The server is fired up and ready to roll!",
  ];
  expect(log.map(classifyLogLine)).toEqual([
    "harmless",
    "other",
    "progress",
    "progress",
    "progress",
    "listening-not-ready",
    "ready",
  ]);
});

test.each([
  ["fit-skipped", "W failed to fit params to free device memory: a flag is set"],
  ["needs-remote-code", "ValueError: pass --trust-remote-code to enable it"],
  ["gpu-oom", "[rank3]: torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 7.00 GiB."],
  ["gpu-oom", "worker 2: Cuda failure 2 'out of memory'"],
  ["gpu-oom", "\x1b[31mCUDA\x1b[0m error: out of memory"],
  ["gpu-oom", "load: unable to allocate ROCm1 buffer"],
  ["gpu-oom", "init: failed to allocate compute pp buffers"],
  ["gpu-oom-unless-retried", "alloc: 12 MiB on device 0: cudaMalloc failed: out of memory"],
  ["gpu-oom-unless-retried", "reserve: failed to allocate CUDA1 buffer of size 123456"],
  ["gpu-oom-unless-retried", "WARNING autotuner skipped a tactic: CUDA out of memory"],
  ["gpu-busy", "RuntimeError: all CUDA-capable devices are busy or unavailable"],
  ["host-oom", "load: unable to allocate CPU buffer"],
  ["host-oom", "load: unable to allocate CUDA_Host buffer"],
  ["host-oom", "  what():  std::bad_alloc"],
  ["host-oom", "MemoryError"],
  ["host-oom", "OSError: [Errno 12] Cannot allocate memory"],
  ["kv-pool-exhausted", "RuntimeError: Decode out of memory. Try fewer requests."],
  ["kv-pool-shrunk", "WARNING max_total_tokens=9 is larger than the profiled value 3."],
  ["bad-flag", "serve.py: error: unrecognized arguments: --fast"],
  ["bad-flag", "vllm serve: error: argument --dtype: invalid choice: 'int3'"],
  ["bad-flag", 'error while handling argument "-c": stoi'],
  ["bad-model", "OSError: a/b is not a local folder and is not a valid model identifier"],
  ["engine-missing", "/usr/bin/python3: No module named sglang.launch_server"],
  ["port-in-use", "ERROR: [Errno 98] error while attempting to bind on address: address already in use"],
  ["crash-cause-unknown", "Exception: Capture cuda graph failed: an illegal instruction"],
  ["crash-cause-unknown", "RuntimeError: Engine core initialization failed."],
  ["harmless", "server_args=ServerArgs(served_model_name='CUDA out of memory')"],
  ["harmless", "Received request 7: prompt: 'why do I get CUDA out of memory?'"],
  ["harmless", "CUDA out of memory in the fused path, falling back to the plain one"],
  ["harmless", "host_malloc: failed to allocate 64 MiB of pinned memory: out of memory"],
  ["harmless", "[W1201 socket.cpp] cannot bind to [::]:29500 (Address already in use)"],
  ["harmless", "lower the batch size if you run out of memory"],
  ["progress", "Loading safetensors checkpoint shards:  50% Completed | 2/4"],
  ["listening-not-ready", "INFO: Uvicorn running on http://127.0.0.1:1"],
  ["ready", "0.00.217.288 I srv main: server is listening on http://127.0.0.1:1"],
  // From the sources of SGLang 1.0.1, its KTransformers fork 0.7.2, and the llama.cpp in llama-cpp-python 0.3.38.
  ["gpu-oom", "ValueError: Loaded weights leave no GPU memory for the KV cache under --mem-fraction-static"],
  [
    "gpu-oom",
    "RuntimeError: Hybrid (mamba/linear-attention) state cache is too small to serve any requests.",
  ],
  ["gpu-oom", "AssertionError: max_running_request is zero"],
  [
    "crash-cause-unknown",
    "Rank 0 scheduler died during initialization (exit code: -9). Check the OOM killer.",
  ],
  ["bad-flag", "sglang serve: error: --enable-dp-attention was removed in SGLang 1.0; use --attn-dp-size"],
  ["harmless", "[t] Not enough host memory for request 5f3a"],
  ["host-oom", "ValueError: Not enough host memory available. Requesting 90.00 GB"],
  [
    "gpu-oom",
    "llama_init_from_model: failed to initialize the context: failed to allocate buffer for rs cache",
  ],
  ["ready", "0.00.217.288 I srv  llama_server: listening on http://127.0.0.1:1"],
  ["other", "serving bloom from the zoom room"],
  ["other", "Ignore import error when loading a model: No module named 'extra'"],
  ["other", "    except torch.cuda.OutOfMemoryError as error"],
  ["other", ""],
])("%s: %j", (expected, line) => {
  expect(classifyLogLine(line)).toBe(expected);
});
