import { existsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { GIB } from "@llmkit/core";
import { expect, test } from "vitest";
import { scratchFolder } from "../../../../test/scratch.js";
import { safetensorsFile } from "../../../model/test/checkpoints.js";
import { config } from "../../test/fake.js";
import { fakeSmi, rig } from "../../test/harness.js";
import { planTuning, tuneExperts } from "../index.js";

const modelWith = (content) =>
  scratchFolder({ "config.json": typeof content === "string" ? content : JSON.stringify(content) });
const plan = (options) => planTuning({ model: modelWith(config), ...options });
const flagsOf = async (options) => (await plan(options)).firstCommand.replace(/.*'\{port\}' \S+ \d+ /, "");

test("KTransformers gets the flags of kt run, and each input reaches its flag", async () => {
  expect(await flagsOf({})).toBe(
    "--tensor-parallel-size 1 --max-total-tokens 40000 --kt-cpuinfer 64 --kt-threadpool-count 2 --kt-method AMXINT4 --kt-gpu-prefill-token-threshold 4096 --attention-backend flashinfer --mem-fraction-static 0.98 --chunked-prefill-size 4096 --max-running-requests 32 --watchdog-timeout 3000 --enable-mixed-chunk --enable-p2p-check --kt-enable-dynamic-expert-update --disable-shared-experts-fusion",
  );
  const { firstCommand, promptTokens } = await plan({
    tensorParallelSize: 2,
    maxTotalTokens: 9000,
    ktMethod: "FP8",
    weightsPath: "/w 1",
    cpuThreads: 3,
    numaNodes: 4,
    ktGpuPrefillThreshold: 500,
    attentionBackend: "triton",
    memFractionStatic: 0.9,
    chunkedPrefillSize: 600,
    maxRunningRequests: 7,
    watchdogTimeout: 8,
    trustRemoteCode: true,
    disableSharedExpertsFusion: false,
    ktEnableDynamicExpertUpdate: false,
    python: "/v/python",
    env: { A: "$(x)" },
    serverArgs: ["it's", "--api-key", "sk-1"],
  });
  expect(firstCommand).toMatch(/^A='\$\(x\)' \/v\/python -m sglang.launch_server --model-path \S+ --host /);
  expect(firstCommand.split(/gpu-experts \d+ /)[1]).toBe(
    "--tensor-parallel-size 2 --max-total-tokens 9000 --kt-weight-path '/w 1' --kt-cpuinfer 3 --kt-threadpool-count 4 --kt-method FP8 --kt-gpu-prefill-token-threshold 500 --attention-backend triton --mem-fraction-static 0.9 --chunked-prefill-size 600 --max-running-requests 7 --watchdog-timeout 8 --trust-remote-code --enable-mixed-chunk --enable-p2p-check --fp8-gemm-backend triton 'it'\\''s' --api-key '***'",
  );
  expect(promptTokens).toBe(632);
});

test("the long prompt can only be lengthened, and a model that refuses flashinfer does not get it", async () => {
  expect([
    (await plan({ probeTokens: 100 })).promptTokens,
    (await plan({ probeTokens: 9000 })).promptTokens,
  ]).toEqual([4128, 9032]);
  const model = modelWith({ ...config, model_type: "gpt_oss", sliding_window: 128 });
  expect((await plan({ model })).firstCommand).not.toContain("--attention-backend");
});

test("a model with linear attention gets states for all its running requests, and they are in the estimate", async () => {
  const model = modelWith({
    ...config,
    model_type: "qwen3_next",
    full_attention_interval: 4,
    linear_conv_kernel_dim: 4,
    linear_key_head_dim: 128,
    linear_value_head_dim: 128,
    linear_num_key_heads: 16,
    linear_num_value_heads: 32,
  });
  const usual = await plan({ model });
  const uncached = await plan({ model, serverArgs: ["--disable-radix-cache"] });
  const given = await plan({ model, serverArgs: ["--max-mamba-cache-size=160"] });
  expect(usual.firstCommand).toContain("--max-mamba-cache-size 96");
  expect(uncached.firstCommand).toContain("--max-mamba-cache-size 32");
  expect(given.firstCommand.match(/--max-mamba-cache-size/g)).toHaveLength(1);
  const bytesOf64Slots = usual.memory.kvBytes - uncached.memory.kvBytes;
  expect(bytesOf64Slots).toBeGreaterThan(0);
  expect(given.memory.kvBytes - usual.memory.kvBytes).toBe(bytesOf64Slots);
});

test("GLM-5-Next gets none of the defaults that the fork refuses for it", async () => {
  const flags = await flagsOf({ model: modelWith({ ...config, model_type: "glm5_next" }) });
  expect(flags).toContain("--kt-method FP8 --kt-gpu-prefill-token-threshold 0 ");
  expect(flags).not.toMatch(/mixed-chunk|attention-backend/);
});

test("llama-server on two GPUs gets a split that evens out the experts, unless the user gives one", async () => {
  fakeSmi({ names: ["Fake GPU", "Fake GPU"] });
  expect(await flagsOf({ engine: "llama-server" })).toContain("--tensor-split 2,3");
  expect(await flagsOf({ engine: "llama-server", serverArgs: ["-ts", "1,1"] })).not.toContain(
    "--tensor-split",
  );
});

test("a GPU named by its UUID is the one in the plan, and unlike GPUs are numbered as nvidia-smi does", async () => {
  fakeSmi({ names: ["Slow GPU", "Fast GPU"] });
  const { hardware, firstCommand } = await plan({ env: { CUDA_VISIBLE_DEVICES: "GPU-1" } });
  expect(hardware.gpus.map(({ name }) => name)).toEqual(["Fast GPU"]);
  expect(firstCommand).toContain("CUDA_DEVICE_ORDER=PCI_BUS_ID");
});

test("a GPU that shares the host's memory makes the answer doubtful", async () => {
  fakeSmi({ totalMib: "[N/A]" });
  expect((await plan({})).warnings).toContainEqual(
    expect.objectContaining({ code: "shared-memory", severity: "inconclusive" }),
  );
});

test("the other engines get theirs", async () => {
  expect(await flagsOf({ engine: "llama-server" })).toBe(
    "--ctx-size 40000 --parallel 4 --ubatch-size 512 --fit off --n-gpu-layers 999 --kv-unified --log-verbosity 4",
  );
  expect(await flagsOf({ engine: "vllm" })).toBe(
    "--tensor-parallel-size 1 --max-num-batched-tokens 4096 --max-num-seqs 32 --cpu-offload-params experts --max-model-len 32768",
  );
});

test("a server's own spelling of an option counts for the estimate", async () => {
  const serverArgs = ["--tp=2", "--max-total-tokens", "8192", "--kv-cache-dtype", "fp8_e4m3"];
  const { memory, firstCommand } = await plan({ serverArgs });
  expect([memory.stepBytes, memory.kvBytes]).toEqual([0.375 * GIB, GIB / 32]);
  expect(firstCommand.match(/--(tp|tensor-parallel-size|max-total-tokens)\S* \d+/g)).toEqual([
    "--tensor-parallel-size 2",
    "--max-total-tokens 8192",
  ]);
});

test("the estimate is for the GPU that is described, or else the one found, or none", async () => {
  expect((await plan({ gpu: "H200" })).estimate).toEqual({ gpuExperts: 16, value: 16 });
  expect((await plan({ gpuMemoryBytes: 2 * GIB })).estimate).toBeNull();
  fakeSmi();
  expect(await plan({})).toMatchObject({
    estimate: { value: 7 },
    hardware: { source: "found", gpus: [{ name: "Fake GPU" }] },
  });
  expect((await plan({ env: { CUDA_VISIBLE_DEVICES: "" } })).estimate).toBeUndefined();
});

test("a step leaves out the dense layers, and a nested config is read", async () => {
  const nested = { model_type: "qwen3_vl_moe", text_config: { ...config, mlp_only_layers: [0] } };
  const { experts, moeLayers, memory } = await plan({ model: modelWith(nested) });
  // An expert has three matrices of 4,096 by 8,192 weights of 2 bytes.
  expect([experts, moeLayers, memory.stepBytes]).toEqual([16, 3, 3 * (3 * 4096 * 8192 * 2)]);
});

const configs = new URL("../../../../../shared/data/model-configs/", import.meta.url);

test.skipIf(!existsSync(configs))(
  "DeepSeek-V3 has 256 experts of 2.55 GB, and nested configs are read",
  async () => {
    const of = (name) => planTuning({ model: fileURLToPath(new URL(name, configs)), gpu: "rtx-4090" });
    const { experts, memory } = await of("DeepSeek-V3");
    expect([experts, (memory.stepBytes / 1e9).toFixed(2)]).toEqual([256, "2.55"]);
    expect([(await of("Qwen3-VL-30B-A3B-Instruct")).experts, (await of("DBRX")).experts]).toEqual([128, 16]);
  },
);

test.each([
  [
    {
      num_experts: undefined,
      num_experts_per_tok: undefined,
      moe_intermediate_size: undefined,
      model_type: "qwen3",
    },
    "dense-model",
    "name a mixture-of-experts model",
  ],
  [{ hidden_size: undefined }, "bad-model", "missing key hidden_size"],
  ['{"hidden_size": ', "bad-model", "not valid JSON"],
])("the config %j is refused", async (change, code, message) => {
  const model = modelWith(typeof change === "string" ? change : { ...config, ...change });
  await expect(planTuning({ model })).rejects.toMatchObject({
    code,
    option: "model",
    message: expect.stringContaining(message),
  });
});

test("layers of different kinds are sized only from the checkpoint's headers, and get no KV figure", async () => {
  const hybrid = { ...config, model_type: "nemotron_next", hybrid_override_pattern: "ME*E" };
  await expect(plan({ model: modelWith(hybrid) })).rejects.toMatchObject({
    code: "bad-model",
    message: expect.stringMatching(
      /hybrid_override_pattern .* name a folder that holds the whole checkpoint/,
    ),
  });

  const model = scratchFolder({
    "config.json": JSON.stringify(hybrid),
    "model.safetensors": safetensorsFile({
      "backbone.layers.0.mixer.in_proj.weight": 10,
      "backbone.layers.1.mixer.experts.0.up_proj.weight": 160,
      "backbone.layers.2.mixer.q_proj.weight": 20,
      "backbone.layers.3.mixer.experts.0.up_proj.weight": 160,
    }),
  });
  const { moeLayers, memory, estimate, warnings } = await plan({ model, gpu: "l4" });
  expect(moeLayers).toBe(2);
  expect(memory).toMatchObject({ stepBytes: 320 / 16, otherWeightBytes: 30, kvBytes: undefined });
  expect(estimate).toBeUndefined();
  expect(warnings[0].message).toMatch(/^hybrid_override_pattern .* left out/);
});

test("a layout that is not known still gets a search", async () => {
  const { experts, warnings } = await plan({
    model: modelWith({ ...config, num_kv_shared_layers: 1 }),
    gpu: "l4",
  });
  expect([experts, warnings.map(({ code }) => code)]).toEqual([16, ["rough-estimate"]]);
});

test.each([
  [{ model: undefined }, "model", "is required"],
  [{ model: "a.gguf" }, "engine", "llama-server takes"],
  [{ model: "none.gguf", engine: "llama-server" }, "model", "no such file"],
  [{ tensorParallelSize: 3 }, "tensorParallelSize", "heads"],
  [{ maxTotalTokens: 0 }, "maxTotalTokens", "from 128"],
  [{ memFractionStatic: 98 }, "memFractionStatic", "at most 1"],
  [{ gpuMemoryBytes: 24 }, "gpuMemoryBytes", "such as 24GiB"],
  [{ gpu: "h900" }, "gpu", "one of t4"],
  [{ engine: "vllm", ktMethod: "FP8" }, "ktMethod", "applies only to ktransformers"],
  [{ serverArgs: ["--kt-gpu-experts-ratio=0.5"] }, "serverArgs", "must not hold --kt-gpu-experts-ratio"],
  [{ engine: "llama-server", serverArgs: ["-ot", "exps=CPU"] }, "serverArgs", "-ot would place the experts"],
  [{ engine: "llama-server", env: { LLAMA_ARG_CPU_MOE: "1" } }, "env", "would place the experts"],
  [{ serverArgs: ["--max-total-tokens"] }, "maxTotalTokens", "whole number"],
])("%j is refused", async (options, option, message) => {
  await expect(plan(options)).rejects.toMatchObject({ option, message: expect.stringContaining(message) });
});

test("a missing config, engine or weights folder is named before anything is written", async () => {
  const { options, folder } = rig();
  const failure = (more) =>
    tuneExperts({ ...options, ...more }).catch(
      ({ code, option, message }) => `${code} ${option}: ${message}`,
    );
  expect(await failure({ model: scratchFolder() })).toMatch(
    /^bad-model model: .*config.json; name the folder/,
  );
  expect(await failure({ python: "no-such-python" })).toMatch(
    /^engine-missing python: .*pip install sglang-kt/,
  );
  expect(await failure({ weightsPath: join(folder, "none") })).toMatch(/^invalid-option weightsPath/);
  expect(existsSync(options.workDir)).toBe(false);
});
