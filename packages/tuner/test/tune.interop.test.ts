import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { GIB } from "@llmkit/core";
import { expect, onTestFinished, test, vi } from "vitest";
import { scratchFolder } from "../../../test/scratch.js";
import { tuneExperts } from "../src/index.js";
import { config, fakeIn } from "./fake.js";
import { fakeSmi, rig } from "./harness.js";

test.each([
  ["the warning", {}],
  ["the server's own report", { isQuiet: true, gpuBytes: 99 * GIB }],
])("a pool that shrank fails its trial, by %s", async (_, world) => {
  const short = { routes: { "/server_info": { status: 200, body: '{"max_total_num_tokens": 8000}' } } };
  const values = world.isQuiet
    ? Object.fromEntries([7, 8, 9, 10, 11, 12, 13, 14, 15, 16].map((n) => [n, short]))
    : {};
  const { tune } = rig(undefined, { world, values });
  const { answer, outcomes } = await tune({ memFractionStatic: 0.55, marginBytes: 0 });
  expect([answer.max.value, outcomes.includes("7 pool-shrunk")]).toEqual([6, true]);
});

test("it needs no /tokenize route, and says when nothing states the pool", async () => {
  const routes = { "/tokenize": { status: 404 }, "/server_info": { status: 404 } };
  const { answer, codes } = await rig(undefined, { world: { isQuiet: true }, always: { routes } }).tune({
    marginBytes: 0,
  });
  expect([answer.max.value, codes]).toEqual([9, ["pool-unverified"]]);
});

test("vLLM gets the smallest offload, and a pool too small for the long prompt is a doubt", async () => {
  const { answer, cases, codes } = await rig("vllm").tune({ maxTotalTokens: 1024, marginBytes: 0 });
  expect([answer.max, answer.failed.value, codes]).toEqual([{ gpuExperts: 8, value: 6 }, 5, ["short-probe"]]);
  expect(cases[0].metrics.min_cpu_offload_gb.value).toBe(6);
});

test("a rerun resumes, unless the flags, the model or the hardware changed", async () => {
  const { tune, launches, write, script, folder } = rig(undefined, { world: { gpuBytes: 99 * GIB } });
  const roomy = { gpuMemoryBytes: 99 * GIB };
  const count = async (more) => {
    const before = launches().length;
    expect((await tune({ ...roomy, ...more })).answer.max.value).toBe(16);
    return launches().length - before;
  };
  expect([await count(), await count(), await count({ marginBytes: 0 })]).toEqual([1, 0, 0]);
  expect([await count({ serverArgs: ["--x"] }), await count(), await count({ fresh: true })]).toEqual([
    1, 0, 1,
  ]);
  const draft = { serverArgs: [`--draft=${join(folder, "draft.json")}`] };
  await count(draft);
  write("draft.json", {});
  expect(await count(draft)).toBe(1);
  write("config.json", { ...config, vocab_size: 2000 });
  expect(await count()).toBe(1);
  fakeSmi({ freeMib: 50_000 });
  expect([await count(), await count()]).toEqual([1, 0]);
  script({ always: { ending: "exit" } });
  fakeSmi({ names: ["Another GPU"] });
  expect((await tune(roomy)).resumed).toBe(0);
});

test("an interrupted run keeps its trials, and damaged ones are named", async () => {
  const { tune, launches, options } = rig();
  const stop = new AbortController();
  const onProgress = ({ phase }) => phase === "probing" && launches().length === 2 && stop.abort();
  const first = await tune({ signal: stop.signal, onProgress });
  expect([first.error.code, first.trials.length, first.answer]).toEqual(["interrupted", 1, undefined]);
  const [second, rival] = await Promise.allSettled([
    tune(),
    new Promise((go) => setTimeout(go, 200)).then(() => tuneExperts(options)),
  ]);
  expect([second.value.resumed, second.value.answer.max.value, rival.reason.code]).toEqual([1, 9, "busy"]);

  const file = join(first.folder, "trials.json");
  writeFileSync(file, `\ufeff${readFileSync(file, "utf8").replaceAll("\n", "\r\n")}`);
  expect((await tune()).resumed).toBe(second.value.trials.length);
  writeFileSync(file, readFileSync(file, "utf8").replace('"step": ', '"step": -'));
  await expect(tune()).rejects.toMatchObject({
    code: "bad-state",
    message: expect.stringContaining("trials.0.step"),
  });
});

test("measures the speed at several counts, and the most experts for another pool", async () => {
  const { cases, sweep, answer } = await rig().tune({
    speedPoints: 2,
    contextSweep: [131_072],
    maxRunningRequests: 1,
  });
  const speeds = cases.filter(({ params }) => "gpuExperts" in params);
  expect(speeds.map(({ params }) => params.gpuExperts)).toEqual(expect.arrayContaining([0, 7]));
  expect(speeds.map(({ metrics }) => metrics.output_tokens.value)).toEqual(speeds.map(() => 384));
  // 2 GiB of pool in place of an eighth leave 5 GiB.
  expect(sweep).toEqual([{ poolTokens: 131_072, max: { gpuExperts: 6, value: 6 } }]);
  expect(answer.trade.map(({ poolTokens, recommended }) => [poolTokens, recommended.value])).toEqual([
    [2048, 7],
    [4096, 7],
    [16_384, 7],
    [32_768, 7],
  ]);
});

test("trials that were saved while a model's layout was unknown resume once it is supported", async () => {
  const { options, launches } = fakeIn(scratchFolder(), "vllm");
  const cache = scratchFolder();
  vi.stubEnv("HF_HUB_CACHE", cache);
  vi.stubEnv("HF_HUB_OFFLINE", "1");
  onTestFinished(() => void vi.unstubAllEnvs());
  const tuneAs = (model_type) => {
    const folder = join(cache, "models--owner--model/snapshots/main");
    const layers = { first_k_dense_replace: 0, layer_types: Array(4).fill("full_attention") };
    // Only Step's own reader knows this key.
    layers.moe_every_n_layer = 1;
    mkdirSync(folder, { recursive: true });
    writeFileSync(
      join(folder, "config.json"),
      JSON.stringify({ ...config, ...layers, model_type, share_expert_dim: 64 }),
    );
    return tuneExperts({ ...options, model: "owner/model" });
  };
  const before = await tuneAs("step_of_the_future");
  const launched = launches().length;
  const after = await tuneAs("step3p5");
  const isRough = ({ warnings }) => warnings.some(({ code }) => code === "rough-estimate");
  expect([isRough(before), isRough(after), launches().length]).toEqual([true, false, launched]);
  expect(after.tuning.answer.max).toEqual(before.tuning.answer.max);
});
