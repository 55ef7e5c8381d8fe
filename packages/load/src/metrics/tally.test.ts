import { expect, test } from "vitest";
import { event, recordOf, run, simulator, steadyPace } from "../../test/harness.js";
import { toSglangRow } from "../index.js";
import { Tally } from "./tally.js";

const done = event("[DONE]");
const token = event({ choices: [{ text: "a" }] });
const usage = (completion_tokens, reasoning_tokens) =>
  event({ choices: [], usage: { completion_tokens, completion_tokens_details: { reasoning_tokens } } }) +
  done;

function tallied(records) {
  const tally = new Tally({ ttftMs: 1000, tpotMs: 100 });
  for (const record of records) tally.add(record, {});
  return tally;
}

test.each([
  [19, false],
  [22, true],
  [50, true],
])("%d requests a second into a server that does 20 grow its queue: %s", (rate, grows) => {
  const records = Array.from({ length: 60 }, (_, i) => ({
    ...recordOf([[50 + i * Math.max(0, 50 - 1000 / rate) + (i % 3), token + done]]),
    sentAtMs: (1000 * i) / rate,
    sendDelayMs: 0,
  }));
  expect(tallied(records).queueGrows).toBe(grows);
});

test("the wait for a slot counts against goodput", () => {
  const quick = recordOf([[200, token + done]]);
  expect(tallied([0, 700, 900].map((sendDelayMs) => ({ ...quick, sendDelayMs }))).totals.good).toBe(2);
});

test("reasoning that was counted but not sent does not speed up TPOT", () => {
  const record = recordOf([
    ...Array.from({ length: 10 }, (_, i) => [4000 + 20 * i, token]),
    [4200, usage(200, 190)],
  ]);
  expect(record).toMatchObject({ outputTokens: 200, tpotMs: 20 });
  expect(tallied([record]).figures().perSecond.output_tokens).toEqual([0, 0, 0, 0, 200]);
});

test.each([
  [1, 0, true],
  [8, 8, true],
  [128, 0, false],
  [0, 0, false],
])("a reply with no text, %d tokens and %d of reasoning succeeds: %s", (tokens, reasoning, succeeds) => {
  const read = () =>
    recordOf([
      [30, event({ choices: [{ text: "", finish_reason: "length" }] })],
      [40, usage(tokens, reasoning)],
    ]);
  if (succeeds) expect(read()).toMatchObject({ ttftMs: 30, outputTokens: tokens });
  else expect(read).toThrow("no token");
});

test("a stream that arrives in one piece, or too long, is noticed", () => {
  const { anomalies } = tallied([recordOf([[500, token.repeat(5) + usage(5)]], 4)]);
  expect(anomalies).toMatchObject({ buffered: 1, longOutput: 1 });
});

test("a repeat that only failed has rates of 0, and leaves the others their figures", async () => {
  const faults = [{ kind: "http-error", status: 503, skip: 1, every: 2 }];
  const { document } = await run((await simulator({ ...steadyPace, faults })).url, {
    numPrompts: 1,
    repeat: 3,
    ttftMs: 1e6,
    tpotMs: 1e6,
  });
  const { metrics } = document.cases[0];
  expect([metrics.requests_per_s.runs[1], metrics.goodput_share.value]).toEqual([0, 2 / 3]);
  const rows = [0, 1, 2].map((repeat) => toSglangRow(document, document.cases[0], { repeat }));
  expect(rows.map((row) => row.mean_ttft_ms)).toEqual([
    metrics.ttft_mean_ms.runs[0],
    null,
    metrics.ttft_mean_ms.runs[1],
  ]);
});

test("requests that the cap kept back until the end are counted", async () => {
  const load = { numPrompts: undefined, requestRate: 100, durationMs: 400, maxConcurrency: 1 };
  const { values, codes } = await run((await simulator({ ttftMs: 100 })).url, load);
  expect([values.completed + values.unsent_requests, codes.includes("unsent-requests")]).toEqual([40, true]);
});
