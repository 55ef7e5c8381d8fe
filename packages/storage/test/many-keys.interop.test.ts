// The store's index at full scale.
import { expect, test } from "vitest";
import { Slots } from "../src/store/slots.js";

test("holds ten million keys, finds each, and goes on evicting", () => {
  const count = 10_000_000;
  // Distinct and evenly spread, at a fraction of SHA-256's cost.
  const digest = (i) => {
    const bits = Math.imul(i, 0x9e3779b1);
    return String.fromCharCode(
      bits & 255,
      (bits >> 8) & 255,
      (bits >> 16) & 255,
      bits >>> 24,
      ...Array(12).fill(1),
    );
  };
  const slots = new Slots(count);
  for (let i = 0; i < count + 1000; i++) slots.records.put(slots.reserve(), digest(i), i);
  let wrong = 0;
  for (let i = 0; i < count + 1000; i++) {
    const slot = slots.records.find(digest(i));
    if (i < 1000 ? slot >= 0 : slots.records.checksumOf(slot) !== i) wrong++;
  }
  expect([slots.records.count, wrong]).toEqual([count, 0]);
});
