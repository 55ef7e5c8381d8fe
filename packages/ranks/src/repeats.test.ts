import { expect, test } from "vitest";
import { runRepeats } from "./repeats.js";
import type { Terms } from "./types.js";

test("a process that runs alone measures every repeat without a barrier", async () => {
  const repeats = await runRepeats({ count: 2, terms: {} }, async ({ index, barrier }) => ({
    index,
    barrier,
    stoppedBy: undefined,
  }));
  expect(repeats).toEqual({ outcomes: [{ index: 0 }, { index: 1 }] });
});

test("ranks compare the case, the repeat and the step at each barrier", async () => {
  const seen: Terms[] = [];
  const ranks = { barrier: async (terms: Terms) => void seen.push(terms) };
  await runRepeats({ count: 2, terms: { seed: 7 }, ranks }, async ({ barrier }) => {
    await barrier?.("start");
    return {};
  });
  expect(seen).toEqual([
    { seed: 7, repeat: "1 of 2", step: "start" },
    { seed: 7, repeat: "2 of 2", step: "start" },
  ]);
});

test("a repeat that was stopped is kept, and is the last", async () => {
  const repeats = await runRepeats({ count: 3, terms: {} }, async ({ index }) => ({
    stoppedBy: index === 1 ? "SIGINT" : undefined,
  }));
  expect(repeats).toEqual({ outcomes: [{}, { stoppedBy: "SIGINT" }], stoppedBy: "SIGINT" });
});

test("a repeat that throws keeps the earlier ones", async () => {
  const error = new Error("rank 1 died");
  const repeats = await runRepeats({ count: 3, terms: {} }, async ({ index }) => {
    if (index === 1) throw error;
    return {};
  });
  expect(repeats).toEqual({ outcomes: [{}], stoppedBy: error });
});
