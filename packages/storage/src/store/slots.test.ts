import { expect, test } from "vitest";
import { digestOf } from "./records.js";
import { Slots } from "./slots.js";

test("evicts in exact order when the oldest are found by sampling", () => {
  const slots = new Slots(20_000);
  const model = new Set();
  for (let i = 0; i < 120_000; i++) {
    const key = `k${Math.floor(Math.random() * 40_000)}`;
    const found = slots.records.find(digestOf(key));
    if (found >= 0 !== model.delete(key)) expect.fail(`${key} differs from a plain LRU at step ${i}`);
    if (found >= 0) slots.records.touch(found);
    else slots.records.put(slots.reserve(), digestOf(key), i);
    if (model.add(key).size > 20_000) model.delete(model.values().next().value);
  }
  expect(slots.records.count).toBe(20_000);
});
