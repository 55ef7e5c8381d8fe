import { GIB } from "@llmkit/core";
import fc from "fast-check";
import { expect, test } from "vitest";
import { searchOn } from "../../test/paper.js";
import { tunerEngines } from "../engines/list.js";
import { resolveSettings } from "../settings.js";
import { nextStep } from "./boundary.js";
import { estimateMemory } from "./estimate.js";
import { findAnswer } from "./search.js";

const gib = (most) => fc.integer({ min: 1, max: 1000 }).map((n) => (n * most * GIB) / 1000);
const sizes = {
  expertBytes: gib(400),
  otherBytes: gib(20),
  kvBytesPerToken: fc.integer({ min: 1, max: 2e5 }),
};

test("whatever the estimate says, the boundary is exact, within bisection's launches plus 3", async () => {
  const draws = fc.record({
    engine: fc.constantFrom(...tunerEngines),
    experts: fc.integer({ min: 1, max: 512 }),
    layers: fc.integer({ min: 1, max: 94 }),
    told: fc.record({ ...sizes, gpuBytes: fc.option(gib(141), { nil: undefined }) }),
    hidden: fc.record({
      ...sizes,
      gpuBytes: gib(141),
      startBytes: gib(3),
      requestBytes: gib(9),
      isQuiet: fc.boolean(),
    }),
    hasSmi: fc.boolean(),
  });
  const holds = async ({ engine, experts, layers, told, hidden, hasSmi }) => {
    const moeLayerIndices = Array.from({ length: layers }, (_, index) => 2 * index + 1);
    const model = { path: "m", experts, moeLayerIndices, stateBytes: 0, ...told };
    const subject = { settings: resolveSettings({ engine }), model };
    const estimate = estimateMemory(subject, told.gpuBytes);
    const world = { engine, experts, moeLayerIndices, contextBytes: 0, ...hidden };
    const { answer, truth, searchLaunches, launches, bisection } = await searchOn({
      subject,
      estimate,
      world,
      hasSmi,
    });
    expect(answer?.max).toBe(truth);
    expect(searchLaunches).toBeLessThanOrEqual(bisection + 3);
    if (estimate.marginFigure) return;
    expect(launches).toBeLessThanOrEqual(Math.ceil(Math.log2(estimate.steps + 2)) + 3);
  };
  await fc.assert(fc.asyncProperty(draws, holds), { numRuns: 400 });
});

test("vLLM's margin is there although it moves whole tensors", async () => {
  // Each layer has tensors of 2 and 1 GiB, so budgets of 4 and 5 GiB both move 5.
  const moeLayerIndices = [0, 1, 2, 3];
  const sizes = { experts: 8, moeLayerIndices, expertBytes: 12 * GIB, otherBytes: GIB, kvBytesPerToken: 1 };
  const subject = { settings: resolveSettings({ engine: "vllm" }), model: { ...sizes, stateBytes: 0 } };
  const overheads = { contextBytes: 0, startBytes: 0, requestBytes: 0 };
  const world = { engine: "vllm", ...sizes, ...overheads, gpuBytes: 8.25 * GIB };
  const { answer } = await searchOn({ subject, estimate: estimateMemory(subject, world.gpuBytes), world });
  expect([12 - answer.max, 12 - answer.recommended]).toEqual([4, 6]);
  expect(answer.marginBytes / GIB).toBeCloseTo(1.25, 2);
});

const estimate = {
  steps: 256,
  stepBytes: GIB,
  otherBytes: 10 * GIB,
  stateBytes: 0,
  kvBytesPerToken: 0,
  freeBytes: 80 * GIB,
  working: { startBytes: GIB, requestBytes: GIB },
};

/** A search in which `outcomeAt` decides each trial. */
async function run(outcomeAt, marginBytes = GIB, figuresAt = () => ({})) {
  const trials = [];
  const attempt = async (step) =>
    trials[
      trials.push({ step, poolTokens: 1, outcome: outcomeAt(step, trials), figures: figuresAt(step) }) - 1
    ];
  const answer = await findAnswer({ estimate, poolTokens: 1, trials: () => trials, attempt }, marginBytes);
  return { ...answer, steps: trials.map(({ step }) => step), trials };
}
const upTo = (max) => (step) => (step <= max ? "passed" : "gpu-oom");

test("every boundary of 256 experts is found in at most 11 launches, and no count is tried twice", async () => {
  for (let truth = -1; truth <= 256; truth++) {
    const { max = -1, steps } = await run(upTo(truth), 0);
    expect([max, steps.length <= 11, new Set(steps).size]).toEqual([truth, true, steps.length]);
  }
});

test("a figure corrects the estimate, so that the next two launches prove the answer", async () => {
  const { max, steps } = await run(upTo(200), 0, (step) =>
    step <= 200 ? { freeAfterProbeBytes: (200.5 - step) * GIB } : {},
  );
  expect([max, steps.length]).toEqual([200, expect.toBeOneOf([3, 4])]);
});

test("0 is tried only after 1 has failed, or for the margin, and its failure costs nothing else", async () => {
  const brokenAtZero = (max) => (step) => (step === 0 ? "crashed" : upTo(max)(step));
  expect((await run(brokenAtZero(5))).steps).not.toContain(0);
  expect(await run(brokenAtZero(2), 5 * GIB)).toMatchObject({ max: 2, recommended: 1 });
  expect((await run(brokenAtZero(0))).steps.slice(-2)).toEqual([1, 0]);
  const failedAtZero = [{ step: 0, poolTokens: 1, outcome: "gpu-oom", figures: {} }];
  expect(nextStep(estimate, failedAtZero, 1)).toBeGreaterThan(60);
});

test("the margin counts what is known to be spare, and all experts stay where there is room", async () => {
  const spare = (atMax, max) => (step) =>
    step <= max ? { freeAfterProbeBytes: (max - step + atMax) * GIB } : {};
  expect((await run(upTo(50), 2.5 * GIB)).recommended).toBe(47);
  expect((await run(upTo(50), 2.5 * GIB, spare(0.9, 50))).recommended).toBe(48);
  expect((await run(upTo(256), 2.5 * GIB, spare(30, 256))).recommended).toBe(256);
});

test("a confirmation that lacks memory moves the bound", async () => {
  const isProved = (trials) => [50, 51].every((step) => trials.some((trial) => trial.step === step));
  const { max, recommended, trials } = await run(
    (step, before) => upTo(isProved(before) ? 20 : 50)(step),
    20 * GIB,
  );
  expect([max, recommended, trials.at(-1).outcome]).toEqual([20, 0, "passed"]);
});
