import { GIB } from "@llmkit/core";
import { expect, test } from "vitest";
import { resolveSettings } from "../settings.js";
import { splitLayers } from "./layer-split.js";
import { adapterOf } from "./list.js";
import { readLog } from "./log.js";

const model = { kvBytesPerToken: 1000, otherBytes: GIB, expertBytes: 10.5 * GIB, moeLayerIndices: [1, 3, 5] };

function read(engine, lines, poolTokens = 40_000) {
  const reader = readLog({ settings: resolveSettings({ engine }), model }, { step: 1, poolTokens });
  for (const line of lines) reader.read(line, false);
  return reader.found;
}

test("the flags of llama-server and vLLM count down, over dense layers and to a whole GiB", () => {
  expect([0, 1, 2, 3].map((step) => adapterOf("llama-server").valueAt(step, model))).toEqual([6, 4, 2, 0]);
  expect([0, 1, 11].map((step) => adapterOf("vllm").valueAt(step, model))).toEqual([11, 10, 0]);
  expect([0, 1, 11].map((step) => adapterOf("vllm").shareAt(step, model))).toEqual([0, 1 - 10 / 10.5, 1]);
});

test("SGLang's figures are those of its fullest rank, and not a draft model's", () => {
  const found = read("ktransformers", [
    "[t TP0] Load weight begin. avail mem=25.00 GB",
    "[t TP1] Load weight begin. avail mem=20.00 GB",
    "[t TP1] Using kt_num_gpu_experts=1 per layer, total GPU experts: 3",
    "[t TP0] Load weight end. elapsed=1.00 s, avail mem=5.00 GB, mem usage=17.50 GB.",
    "[t TP1] Memory pool end. avail mem=2.40 GB",
    "[t TP0] Load weight begin. avail mem=2.00 GB",
    "[t TP0] Load weight end. elapsed=1.00 s, avail mem=1.50 GB, mem usage=0.50 GB.",
    "[t TP0] max_total_num_tokens=40000, context_len=40960, available_gpu_mem=0.75 GB",
  ]);
  expect(found).toEqual({
    freeAtStartBytes: 20 * GIB,
    weightBytes: 17.5 * GIB,
    poolSpareBytes: expect.closeTo(2 * GIB, 0),
    freeWhenReadyBytes: 0.75 * GIB,
    poolTokens: 40_000,
    isPoolShort: false,
    hasOffloaded: true,
  });
});

test.each([
  [["max_total_num_tokens=39999"], true],
  [
    ["server_args=ServerArgs(page_size=128, x='max_total_num_tokens=1')", "max_total_num_tokens=39936"],
    false,
  ],
  [["server_args=ServerArgs(page_size=128)", "max_total_num_tokens=39808"], true],
  [["max_total_tokens=40000 is larger than the profiled value -12. Use the profiled value instead."], true],
  [["Receive: obj=GenerateReqInput(text='max_total_num_tokens=1')"], undefined],
])("%j leaves the pool short: %s", (lines, isShort) => {
  expect(read("ktransformers", lines).isPoolShort).toBe(isShort);
});

test("llama-server's figures leave out the host's buffers, in any locale", () => {
  const found = read("llama-server", [
    "llama_model_load: using device CUDA0 (NVIDIA L4) (0000:01:00.0) - 2048 MiB free",
    "load_tensors:   CPU_Mapped model buffer size =  9000,00 MiB",
    "load_tensors:        CUDA0 model buffer size =  1024,00 MiB",
    "llama_context: n_ctx         = 40192",
    "llama_kv_cache:      CUDA0 KV buffer size =   256,00 MiB",
    "sched_reserve:      CUDA0 compute buffer size =   512,00 MiB",
    "sched_reserve:      CUDA0 compute buffer size =   256,00 MiB",
    "sched_reserve:  CUDA_Host compute buffer size =    99,00 MiB",
  ]);
  expect(found).toEqual({
    freeAtStartBytes: 2 * GIB,
    weightBytes: GIB,
    freeWhenReadyBytes: 0.5 * GIB,
    poolTokens: 40_192,
    isPoolShort: false,
    hasNoGpu: false,
  });
});

test("the buffers of llama-server's remote devices count for those devices", () => {
  const found = read("llama-server", [
    "I llama_prepare_model_devices: using device RPC1 (127.0.0.1:2) (unknown id) - 2048 MiB free",
    "I load_tensors: RPC0[127.0.0.1:2] model buffer size =  1024.00 MiB",
  ]);
  expect(found.weightBytes).toBe(GIB);
});

test("vLLM's pool is priced by its own figures", () => {
  const found = read("vllm", [
    "INFO [gpu_worker.py:867] Available KV cache memory: 2.00 GiB",
    "INFO [kv_cache_utils.py:1219] GPU KV cache size: 20,000 tokens, Maximum concurrency for 8,192 tokens per request: 2.44x",
  ]);
  expect(found).toMatchObject({ poolTokens: 20_000, isPoolShort: true, poolSpareBytes: -2 * GIB });
});

test("from vLLM 0.36 on, the pool's bytes are those after the warm-up", () => {
  const found = read("vllm", [
    "INFO Available KV cache memory: 9.00 GiB",
    "INFO Memory after warmup: 1.00 GiB free, 0.50 GiB committed to the KV cache, 0.20 GiB kept for transient activations (0.10 GiB allocated at peak, 0.00 GiB of torch reservation growth); 5000 KV cache blocks (8.00 GiB) fit within the requested 23.00 GiB. Torch may reserve up to 15.00 GiB.",
    "INFO GPU KV cache size: 80,000 tokens, Maximum concurrency for 8,192 tokens per request: 9.77x",
  ]);
  expect(found).toMatchObject({ poolSpareBytes: 4 * GIB, hasNoGpu: false });
});

test("vLLM's log shows a CPU, and experts that it cannot offload", () => {
  expect(read("vllm", ["INFO CPU KV cache size: 262,144 tokens"])).toMatchObject({
    hasNoGpu: true,
    poolTokens: 262_144,
  });
  const skipped = "WARNING CPU offloading skips weights that online quantization creates at load time";
  expect(read("vllm", [skipped]).failure.outcome).toBe("count-ignored");
});

test.each([
  [["max_total_num_tokens=40000, max_running_requests=8, context_len=9"], "only 8 of 32 requests"],
  [["max_total_num_tokens=40000, max_running_requests=32"], undefined],
  [["server_args=ServerArgs(dp_size=4)", "max_total_num_tokens=40000, max_running_requests=8"], undefined],
])("KTransformers' running limit in %j fails the trial: %s", (lines, message) => {
  const expected = message && { outcome: "pool-shrunk", message: expect.stringContaining(message) };
  expect(read("ktransformers", lines).failure).toEqual(expected);
});

test("llama-server's own split over GPUs that nvidia-smi does not show is noticed", () => {
  const devices = ["Vulkan0", "Vulkan1"].map((name) => `using device ${name} (card) (id) - 2048 MiB free`);
  expect(read("llama-server", devices).isSplitBlindly).toBe(true);
});

test.each([
  // With no experts on the GPUs, the 48 layers and the output weigh the same.
  [0, [24, 24], [25, 24]],
  // The last 20 layers are heavy, so each GPU gets about half of those.
  [20, [24, 24], [37, 12]],
  [20, [16, 48], [32, 17]],
])("with %i layers of experts, GPUs of %j GiB get %j layers", (step, gib, counts) => {
  const moeLayerIndices = Array.from({ length: 48 }, (_, layer) => layer);
  const big = { moeLayerIndices, expertBytes: 96 * GIB, otherBytes: 4.9 * GIB, kvBytesPerToken: 0 };
  const gpuBytes = gib.map((size) => size * GIB);
  expect(splitLayers({ model: big, gpuBytes }, { step, poolTokens: 0 })).toEqual(counts);
});
