import { expect, test } from "vitest";
import { AnswerTally } from "./tally.js";

const server = { hiddenSize: 1000, intermediateSize: 1000, weightBytes: 12e6 };
const answer = (latencyMs, computeMs, passTokens, passExperts = 1, slots = 10) => {
  const timing = { serializationMs: 2, queueMs: 4, computeMs, passTokens, passExperts };
  return { latencyMs, serializationMs: 1, timing, calls: [{ slots, wireBytes: 80_000, timing, server }] };
};

test("figures follow their formulas", () => {
  const tally = new AnswerTally(10);
  // A pass of one request in 10 ms, then a pass of three in 20 ms.
  tally.addAnswer(answer(20, 10, 10), 500);
  for (let i = 0; i < 3; i++) tally.addAnswer(answer(40, 20, 30), 2100);
  tally.addFailure("lost", false);
  const { values, distributions, perSecond } = tally.figures(2.5);
  expect(values).toEqual({
    tokens_per_s: 16,
    requests_per_s: 1.6,
    completed: 4,
    failed_requests: 1,
    total_tokens: 40,
    wire_gb_per_s: expect.closeTo((4 * 80_000) / 2.5e9, 12),
    effective_batch: expect.closeTo(20),
    gflops: expect.closeTo((40 * 6e6) / 0.03 / 1e9),
    weights_gb_per_s: expect.closeTo((2 * 12e6) / 0.03 / 1e9, 6),
  });
  const means = Object.fromEntries(Object.entries(distributions).map(([name, each]) => [name, each.mean]));
  expect(means).toEqual({
    latency_ms: 35,
    compute_ms: 17.5,
    queue_ms: 4,
    serialization_ms: 3,
    transport_ms: 10.5,
  });
  expect(perSecond).toEqual({ requests: [1, 0, 3], tokens: [10, 0, 30] });
});

test("a routed pass counts each token once for each expert, and each expert's weights once", () => {
  const tally = new AnswerTally(10);
  tally.addAnswer(answer(20, 10, 40, 16, 40), 500);
  expect(tally.figures(1).values).toMatchObject({
    total_tokens: 10,
    effective_batch: 2.5,
    gflops: expect.closeTo(24),
    weights_gb_per_s: expect.closeTo(19.2),
  });
});

test("with no answer there is no rate", () => {
  const tally = new AnswerTally(10);
  tally.addFailure("lost", false);
  const defined = Object.entries(tally.figures(1).values).filter(([, value]) => value !== undefined);
  expect(Object.fromEntries(defined)).toEqual({ completed: 0, failed_requests: 1, total_tokens: 0 });
});
