import { expect, test } from "vitest";
import { Checkpoints } from "./checkpoints.js";

/** Runs `cases` cases on a made-up clock, where a save costs a millisecond for each case so far. */
async function sweep(cases, caseMs) {
  let clock = 0;
  const savedSizes = [];
  const checkpoints = new Checkpoints(() => clock);
  for (let size = 1; size <= cases; size++) {
    clock += caseMs;
    await checkpoints.saveIfDue(size, async () => {
      clock += size;
      savedSizes.push(size);
    });
  }
  return savedSizes;
}

test.each([600, 6000])("saving %i quick cases costs a fixed multiple of their number", async (cases) => {
  const savedSizes = await sweep(cases, 5);
  expect(savedSizes.reduce((total, size) => total + size)).toBeLessThan(6 * cases);
  expect(savedSizes.at(-1)).toBeGreaterThan(0.79 * cases);
});

test("a slow case is saved as soon as it ends", async () => {
  expect(await sweep(600, 30_000)).toHaveLength(600);
});
