import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { launchServer } from "../../../packages/launcher/src/index.js";
import { askFirstGpu, gpuEngine, gpuEngineCommand, gpuModelFolder } from "../../../test/gpu.js";
import { start, succeed } from "../../../test/run.js";

const bin = fileURLToPath(new URL("../dist/bin.js", import.meta.url));

async function resultOf(command, env = {}) {
  return JSON.parse(await succeed(process.execPath, [bin, ...command.split(" "), "--json"], { env }));
}

async function serve(gpuExperts) {
  const server = await launchServer({ command: gpuEngineCommand(gpuExperts) });
  onTestFinished(() => server.stop());
  return server;
}

test.each(["0", askFirstGpu("uuid")])("doctor computes on the GPU %s", async (gpu) => {
  const { checks } = await resultOf("doctor --only gpu", { CUDA_VISIBLE_DEVICES: gpu });
  expect(checks).toMatchObject([
    { name: "nvidia-smi", status: "ok", detail: expect.stringContaining(askFirstGpu("name")) },
    { name: "cuda", status: "ok", detail: "right answers on cuda:0" },
  ]);
});

test.each(["", "--dtype bf16 --hidden-size 512 --intermediate-size 256 --num-experts 64 --batch-size 48"])(
  "bench-expert --device cuda %s has every answer verified",
  async (flags) => {
    const [{ settings, metrics }] = (await resultOf(`bench-expert --device cuda --port 0 ${flags}`.trim()))
      .cases;
    expect(settings).toMatchObject({ backend: "cuda", device: "cuda:0" });
    expect([metrics.verified_requests.value, metrics.wrong_answers.value]).toEqual([100, 0]);
  },
);

test("a server's energy is its GPU's power over its tokens", async () => {
  const { baseUrl } = await serve(1);
  const load =
    "--num-prompts 16 --max-concurrency 4 --random-input-len 16 --random-output-len 256 --random-range-ratio 1";
  const [{ metrics }] = (await resultOf(`bench-serving --base-url ${baseUrl} ${load}`)).cases;
  const watts = (metrics.joules_per_million_tokens.value * metrics.output_tokens_per_s.value) / 1e6;
  const limit = Number(askFirstGpu("power.limit"));
  expect(metrics.busy_gpus.value).toBe(1);
  // Large matrix products keep a GPU near its power limit.
  expect(watts).toBeGreaterThan(0.6 * limit);
  expect(watts).toBeLessThan(1.05 * limit);
});

function tuneExperts(model) {
  return `tune-experts --model ${model} --python ${gpuEngine} --kt-method BF16 --work-dir ${model}/work`;
}

test("tune-experts finds the boundary that PyTorch alone finds", async () => {
  const model = gpuModelFolder();
  const boundary = Number(await succeed(gpuEngine, ["--model-path", model, "--find-boundary"]));
  const { tuning } = await resultOf(tuneExperts(model));
  expect(tuning.hardware.source).toBe("found");
  expect([tuning.answer.max.value, tuning.answer.failed.value]).toEqual([boundary, boundary + 1]);
  const confirmed = tuning.trials.findLast(({ value }) => value === tuning.answer.recommended.value);
  expect(confirmed.figures.freeAfterProbeBytes).toBeGreaterThanOrEqual(2 ** 30);
});

test("tune-experts refuses a GPU that another process holds", async () => {
  await serve(1);
  const { exitCode, stderr } = await start(process.execPath, [
    bin,
    ...tuneExperts(gpuModelFolder()).split(" "),
  ]).finished;
  expect([exitCode, stderr]).toEqual([1, expect.stringMatching(/other processes hold/)]);
});
