import { expect, test } from "vitest";
import { overlapOf, sharedStepsOf } from "./overlap.js";

const STEP_MS = 10;
const steps = (fromMs, count) => Array.from({ length: count }, (_, step) => fromMs + step * STEP_MS);
const reply = (eventAtMs, sentAtMs = 0) => ({ sentAtMs, eventAtMs: eventAtMs.map((ms) => ms - sentAtMs) });
const each = (count, make) => Array.from({ length: count }, (_, index) => make(index));
/** Replies of 40 tokens from a server that runs `limit` at a time. */
const inWaves = (count, limit) =>
  each(count, (index) => reply(steps(5 + 400 * Math.floor(index / limit), 40)));

test.each([
  [8, 8, false],
  [9, 8, true],
  [64, 2, true],
  [3, 1, true],
])("%i requests on a server that runs %i", (count, limit, isFull) => {
  expect(overlapOf(inWaves(count, limit))).toMatchObject({ running: limit, sustained: limit, isFull });
});

test("a request that gets its first token from a prefill worker and then queues is not running", () => {
  const queued = each(3, () => reply([6, ...steps(405, 39)]));
  expect(overlapOf([...inWaves(4, 4), ...queued])).toMatchObject({ running: 4, isFull: true });
});

test("a request that is preempted when the KV pool fills is not running", () => {
  const preempted = each(2, () => reply([...steps(5, 30), ...steps(405, 10)]));
  expect(overlapOf([...inWaves(5, 5), ...preempted])).toMatchObject({ running: 5, isFull: true });
});

test("a pause of the whole server takes nobody out of the batch", () => {
  const paused = each(6, (index) => reply([...steps(5 + index, 37), ...steps(5000 + index, 3)]));
  expect(overlapOf(paused)).toMatchObject({ running: 6, sustained: 6 });
});

test("a successor whose first token is read before the last token of the first wave is not counted", () => {
  const firstWave = each(2, () => reply([...steps(5, 36), 420, 420, 420, 420]));
  expect(overlapOf([...firstWave, reply(steps(419.9, 40))])).toMatchObject({ running: 2, isFull: true });
});

test.each([
  ["a slow prefill admits them", (index) => reply(steps(110 * (index + 1), 40)), 4],
  ["a prefill takes longer than a reply", (index) => reply(steps(900 * (index + 1), 40)), 1],
  [
    "the client sends some late",
    (index) => (index < 3 ? reply(steps(5, 40)) : reply(steps(500, 40), 495)),
    3,
  ],
])("requests miss each other with no limit when %s", (_, make, running) => {
  expect(overlapOf(each(10, make))).toMatchObject({ running, isFull: false });
});

test("the shared steps leave out the time in which later requests were prefilled", () => {
  // Each prefill takes 100 ms, and stops the decoding of those before it.
  const records = each(4, (index) => reply([100 * (index + 1), ...steps(410, 20)]));
  const { share, itlMs } = sharedStepsOf(records);
  expect([share, itlMs]).toEqual([200 / 350, STEP_MS]);
});
