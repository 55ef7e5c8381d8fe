import { existsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { describe, expect, test } from "vitest";
import { scratchFolder } from "../../../../../test/scratch.js";
import { openRouter } from "./routing.js";

const layout = { numExperts: 4, topK: 2, moeLayers: [0, 1] };
const routerOf = (text, changes) =>
  openRouter({ ...layout, ...changes }, 1, { routing: join(scratchFolder({ r: text }), "r") });
const table = (counts) => `expert,count\n${counts.map((count, expert) => `${expert},${count}`).join("\n")}`;
const closeTo = (values, digits) => values.map((value) => expect.closeTo(value, digits));

test.each([
  [
    [90, 60, 40, 10],
    [0.9, 0.6, 0.4, 0.1],
  ],
  // No expert can take more than one of a token's slots.
  [
    [900, 30, 10, 0],
    [1, 0.75, 0.25, 0],
  ],
])("tokens drawn from the counts %j reach each expert as often", async (counts, expected) => {
  const tokens = 40_000;
  const { ids } = (await routerOf(table(counts))).draw({ layer: 1, visit: 0, visits: 1, tokens });
  const shares = [0, 0, 0, 0];
  for (const id of ids) shares[id] += 1 / tokens;
  expect(shares).toEqual(closeTo(expected, 1.8));
  expect(ids.filter((id, slot) => slot % 2 === 1 && id === ids[slot - 1])).toHaveLength(0);
});

test("thousands marks in a count change nothing", async () => {
  const hashOf = async (text) => (await routerOf(text)).fingerprint;
  const plain = await hashOf(table([1200, 5, 2000000, 7]));
  expect(await hashOf(table(['"1,200"', 5, '"2,000,000"', 7]))).toBe(plain);
  expect(await hashOf("expert;count\n0;1.200\n1;5\n2;2\u00a0000\u00a0000\n3;7")).toBe(plain);
});

test("the hottest experts of one half of a trace take less of the other", async () => {
  const { hottest } = (await routerOf("0 1\n0 2\n3 1\n3 2")).tables;
  expect(hottest[0]).toEqual({ experts: 1, expertShare: 0.25, workShare: 0.25, heldOutWorkShare: 0 });
  expect(hottest.map(({ heldOutWorkShare }) => heldOutWorkShare)).toEqual([0, 0.25, 0.5, 1]);
  const counted = (await routerOf(table([10, 60, 0, 30]))).tables.hottest;
  expect(counted.map(({ workShare }) => workShare)).toEqual(closeTo([0.6, 0.9, 1, 1], 9));
  expect(counted[0]).not.toHaveProperty("heldOutWorkShare");
});

test.each([
  [table([1, 2, 3]), "a layer of the model has 4 experts, but it has 3"],
  [table([1, 2, -3, 4]), "line 4 (2,-3) is not one expert's id and a whole count"],
  [table([1, 2, "", 4]), "line 4 (2,) is not"],
  [table([0, 0, 0, 4]), "it has tokens for 1 experts, but top-k is 2"],
  ["layer,expert,count\n5,3,1", "has layer 5, not among the MoE layers 0-1"],
  ["model,expert,count\na,3,1\nb,3,1", '"a" and "b" have 4 experts each'],
])("%j is refused", (text, words) => expect(routerOf(text)).rejects.toThrow(words));

const traces = fileURLToPath(new URL("../../../../../../shared/data/traces/", import.meta.url));

// The expected shares were computed apart, with NumPy.
describe.skipIf(!existsSync(traces))("published traces", () => {
  const open = (file, numExperts, topK, moeLayers) =>
    openRouter({ numExperts, topK, moeLayers }, 1, { routing: join(traces, file) });
  const range = (first, count) => Array.from({ length: count }, (_, index) => first + index);

  test("ESFT's tokens on DeepSeek-V2-Lite", async () => {
    const { tables, layers } = await open("esft_law_routing.jsonl", 64, 6, range(1, 26));
    expect(layers).toEqual(range(1, 26));
    expect(tables.hottest[15]).toMatchObject({
      workShare: expect.closeTo(0.45535, 4),
      heldOutWorkShare: expect.closeTo(0.44672, 4),
    });
  });

  test.each([
    ["OLMoE", 64, 8, 16, 0.40711, "mistral"],
    ["Mixtral", 8, 2, 2, 0.27619, "olmoe"],
  ])("the counts of %s", async (_, numExperts, topK, hottest, share, other) => {
    const router = await open("olmoe_mixtral_expert_counts.csv", numExperts, topK, range(0, 16));
    expect([router.layers, router.tables.hottest[hottest - 1].workShare]).toEqual([
      [0, 7, 15],
      expect.closeTo(share, 4),
    ]);
    expect(router.warnings([])[0].message).toContain(`of the model "${other}"`);
  });
});
