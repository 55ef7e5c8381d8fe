import { checkOptions, shellWords } from "@llmkit/core";
import { engineDeployments } from "@llmkit/engines";
import { findGpuSheet, parseModelConfig } from "@llmkit/model";
import { expect, test } from "vitest";
import { scratchFolder } from "../../../../test/scratch.js";
import { deepseekV3, llama8b, qwen30b, qwen32b } from "../../test/models.js";
import { readDemand } from "../demand/demand.js";
import { fittedConstants } from "../estimate/fitted.js";
import { SizingError, searchDeployments, searchOptions } from "../index.js";
import { replicaOf } from "../replica.js";
import { sizerOf } from "./candidates.js";
import { layoutsOf } from "./layouts.js";

const load = { requestRate: 30, isl: 2000, osl: 200, ttftMs: 800, itlMs: 30, top: 1 };
const modelWith = (config, folder = "m") =>
  `${scratchFolder({ [`${folder}/config.json`]: JSON.stringify(config) })}/${folder}`;
const search = (options, config = qwen32b) =>
  searchDeployments({ model: modelWith(config), ...load, ...options });
const best = async (...args) => (await search(...args)).deployments.plans[0];
const splitsOf = (config, engine, maxReplicaGpus) =>
  layoutsOf(parseModelConfig(config), findGpuSheet("h200"), {
    engine: engineDeployments[engine],
    formats: {},
    maxReplicaGpus,
  });

test("prices decide the winner, and without them the count of GPUs does", async () => {
  expect(await best({ gpu: ["h100", "b200"] })).toMatchObject({ gpu: "b200", cost: undefined });
  const { gpu, gpus, cost, gpuRange } = await best({ price: { h100: 2, "NVIDIA B200": 20 } });
  expect([gpu, cost.perHour]).toEqual(["h100", 2 * gpus]);
  expect(cost.perMillionTokens).toBeCloseTo((2 * gpus) / ((3600 * 30 * 2200) / 1e6));
  expect(gpuRange.low < gpus && gpus < gpuRange.high).toBe(true);
});

test("the search finds what trying every layout and count finds", async () => {
  const settings = checkOptions(
    searchOptions,
    { model: "m", ...load, itlMs: 15, lengthSpread: 0.5 },
    SizingError,
  );
  const context = { demand: await readDemand(settings, SizingError) };
  const fewestGpus = (role) => {
    const counts = splitsOf(qwen30b, "vllm", 4).map((placement) => {
      const sizer = sizerOf({ role, replica: replicaOf(placement, settings, fittedConstants) }, context);
      const replicas = [1, 2, 3, 4, 5, 6, 7, 8].find((count) => sizer.meets(sizer.latencies(count)));
      return (replicas ?? Infinity) * placement.gpus;
    });
    return Math.min(...counts);
  };
  const plan = await best({ gpu: "h200", maxReplicaGpus: 4, itlMs: 15, lengthSpread: 0.5 }, qwen30b);
  expect(plan.gpus).toBe(Math.min(fewestGpus("colocated"), fewestGpus("prefill") + fewestGpus("decode")));
  expect(plan.curve[0].ttftMs <= 800 && plan.curve[0].itlMs <= 15).toBe(true);
});

test("separate pools win under a tight ITL, unless the network is too slow for the KV cache", async () => {
  const { pools } = await best({ gpu: "h100", itlMs: 20 });
  expect(pools.map(({ role }) => role)).toEqual(["prefill", "decode"]);
  // The prefill replica's GPUs send 256 KiB a token between them, at 80% of 400 Gbit/s each, after 5 ms.
  const slowestSide = Math.min(...pools.map(({ layout }) => layout.gpus));
  expect(pools[0].transferMs).toBeCloseTo(5 + (2000 * 2 ** 18) / slowestSide / 40e6);
  expect((await best({ gpu: "h100", itlMs: 20, networkGbps: 1 })).pools).toMatchObject([
    { role: "colocated" },
  ]);
});

test.each([
  [{ itlMs: 10 }, "ITL target"],
  [{ itlMs: 500, ttftMs: 90, osl: 2 }, "TTFT target"],
  [{ itlMs: 500, isl: 200, osl: 8000, requestRate: 2 }, "KV cache"],
  [{ itlMs: 500, isl: 20, maxRunningRequests: 4 }, "running limit"],
])("with %j, the limit is the %s", async (options, limit) => {
  const { pools } = await best({ gpu: "h100", maxReplicaGpus: 1, ...options }, llama8b);
  expect(pools.at(-1).limit).toBe(limit);
});

test("an unreachable target says what is possible, and a model that fits nowhere what it lacks", async () => {
  const { cases, warnings, deployments } = await search({ gpu: ["h200", "l4"], itlMs: 2 }, deepseekV3);
  expect([cases, warnings.map(({ code }) => code), deployments.commands]).toEqual([
    [],
    ["limits-unmet"],
    undefined,
  ]);
  const [slow, small] = deployments.rejected.map(({ reason }) => reason);
  expect(small).toMatch(/does not fit; on 8 × l4, each GPU lacks 60\.\d GiB/);
  const bestMs = Number(/best ITL is ([\d.]+) ms .* above the target of 2$/.exec(slow)[1]);
  expect(await best({ gpu: "h200", itlMs: bestMs + 0.1, requestRate: 0.01 }, deepseekV3)).toBeDefined();
});

test("layouts are those that the engine can start", () => {
  const names = (...args) =>
    splitsOf(...args).map(
      ({ gpus, attentionDp, expertParallel }) => `${gpus}${attentionDp}${expertParallel}`,
    );
  const ofFour = (...args) => names(...args, 4).filter((name) => name.startsWith("4"));
  expect(names(qwen32b, "sglang", 4)).toEqual(["111", "211", "411"]);
  expect(ofFour(qwen30b, "vllm")).toEqual(["411", "414", "421", "424", "441", "444"]);
  expect(ofFour(qwen30b, "trtllm")).toEqual(["411", "412", "414", "441", "442", "444"]);
  // A quarter of an expert of 768 is not a whole number of FP8 blocks.
  const fp8 = { ...qwen30b, quantization_config: deepseekV3.quantization_config };
  expect(ofFour(fp8, "vllm")).toEqual(["414", "424", "444"]);
});

test("the launch command keeps a path as one word, and says what it lacks", async () => {
  const model = modelWith(llama8b, "it's $(a) model");
  const options = { model, gpu: "h100", requestRate: 1, weightDtype: "fp8", kvDtype: "fp8" };
  const { deployments, warnings } = await search(options);
  expect(shellWords(deployments.commands.launch[0].command)).toEqual([
    ...[
      "vllm",
      "serve",
      model,
      "--tensor-parallel-size",
      "1",
      "--quantization",
      "fp8",
      "--kv-cache-dtype",
      "fp8",
    ],
    ...["--max-model-len", "3072", "--max-num-seqs", "1024", "--max-num-batched-tokens", "8192"],
  ]);
  expect(warnings).toEqual([]);
  expect((await search({ ...options, weightDtype: "int4" })).warnings[0].message).toContain(
    "a checkpoint of the model in int4",
  );
});

test.each([
  [{ gpu: ["h100", "h200"], price: { h100: 2 } }, "price has no price for the h200"],
  [{ price: { h900: 2 } }, 'unknown GPU "h900"'],
  [{ price: { h100: 0 } }, "a price above 0"],
  [{ signal: AbortSignal.abort(new Error("enough")) }, "enough"],
])("%j is refused", async (options, text) => {
  await expect(search(options)).rejects.toThrow(text);
});
