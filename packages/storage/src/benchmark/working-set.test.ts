import { expect, test } from "vitest";
import { warmUpAndChooseSet } from "./working-set.js";

const shape = { depth: 16, pageBytes: 2 ** 20, bufferCount: 48, hasReads: true };
const nameOf = ({ bufferCount, evicts }) => `${bufferCount}${evicts ? " evicting" : ""}`;

/** `rates` has the pages a millisecond of each set. They are a tenth of that for `coldMs`, and a try lasts `minMs`. */
async function choose(rates, { minMs = 0, coldMs = 0, ...changes } = {}) {
  let totalMs = 0;
  const chosen = await warmUpAndChooseSet({ ...shape, ...changes }, 900, async (set, ms) => {
    const elapsedMs = Math.max(ms, minMs);
    const pages = rates[nameOf(set)] * elapsedMs * (totalMs < coldMs ? 0.1 : 1);
    totalMs += elapsedMs;
    return { pages, elapsedMs };
  });
  return [nameOf(chosen), totalMs];
}

test.each([
  [{ 48: 8, 20: 9, "20 evicting": 7 }, "20"],
  [{ 48: 6, 20: 5, "20 evicting": 7 }, "20 evicting"],
  [{ 48: 8, 20: 8.1, "20 evicting": 8.1 }, "48"],
])("with rates of %o, the set is %s", async (rates, name) => {
  expect(await choose(rates)).toEqual([name, 900]);
});

test("writes alone never try evicting", async () => {
  expect(await choose({ 48: 6, 20: 5, "20 evicting": 7 }, { hasReads: false })).toEqual(["48", 900]);
});

test("a cold start does not decide", async () => {
  expect(await choose({ 48: 8, 20: 7, "20 evicting": 7 }, { coldMs: 100 })).toEqual(["48", 900]);
});

test("a slow device keeps every buffer, and its warm-up is not drawn out", async () => {
  expect(await choose({ 48: 1, 20: 2 }, { minMs: 1000 })).toEqual(["48", 2000]);
});

test("large pages have no spares to give up", async () => {
  expect(await choose({ 10: 1 }, { depth: 8, pageBytes: 2 ** 24, bufferCount: 10 })).toEqual(["10", 900]);
});
