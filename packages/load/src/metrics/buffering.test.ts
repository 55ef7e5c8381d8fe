import { expect, test } from "vitest";
import { bareServer, event, recordOf, run } from "../../test/harness.js";
import { toSglangRow } from "../index.js";
import { Tally } from "./tally.js";

const token = event({ choices: [{ text: "a" }] });
const done = event("[DONE]");

/** The times of `count` events, in groups that are `stepMs` apart and have `gapMs` inside. */
function times(count, { waitMs, gapMs = 0, group = count, stepMs = 0 }) {
  return Array.from(
    { length: count },
    (_, i) => waitMs + Math.floor(i / group) * stepMs + (i % group) * gapMs,
  );
}

function recordAt(eventAtMs) {
  return recordOf([...eventAtMs.map((at) => [at, token]), [eventAtMs.at(-1), done]]);
}

function figuresOf(records, tpotMs = 100) {
  const tally = new Tally({ ttftMs: 1000, tpotMs });
  for (const record of records) tally.add(record, {});
  return tally.figures();
}

const held = recordAt(times(20, { waitMs: 500, gapMs: 0.1 }));
const streamed = recordAt(times(20, { waitMs: 100, gapMs: 5 }));

test.each([
  ["20 events within 2 ms", times(20, { waitMs: 500, gapMs: 0.1 })],
  ["the same with pauses of the gateway's", times(20, { waitMs: 500, group: 4, stepMs: 1.5 })],
  ["the same with a long pause after the first", [500, ...times(19, { waitMs: 520, gapMs: 0.1 })]],
  ["a first token that is let through, and all the rest at once", [100, ...times(19, { waitMs: 500 })]],
  ["two events in one read", times(2, { waitMs: 500 })],
  ["1,000 events that take several reads", times(1000, { waitMs: 50, group: 250, stepMs: 4 })],
  ["1,000 events with no wait", times(1000, { waitMs: 1, group: 250, stepMs: 4 })],
  ["a proxy's full buffers", times(200, { waitMs: 500, group: 16, stepMs: 320 })],
  ["one full buffer and a rest", times(20, { waitMs: 500, group: 17, stepMs: 60 })],
])("a reply is buffered, and has no TPOT: %s", (_, eventAtMs) => {
  expect(recordAt(eventAtMs)).toMatchObject({ buffered: true, tpotMs: undefined, ttftMs: eventAtMs[0] });
});

test.each([
  ["a fast server with a long prefill", times(20, { waitMs: 30_000, gapMs: 1 })],
  ["a quick reply that the client read late", times(12, { waitMs: 8, group: 10, stepMs: 0.3 })],
  ["speculative decoding with long drafts", [300, ...times(160, { waitMs: 340, group: 16, stepMs: 40 })]],
  ["a very fast server with a short one", times(500, { waitMs: 20, gapMs: 0.3 })],
  ["speculative decoding, an event a token", times(40, { waitMs: 5000, gapMs: 0.02, group: 5, stepMs: 12 })],
  [
    "one stall, and the tokens that fell due in it",
    [100, 110, ...times(12, { waitMs: 240 }), ...times(30, { waitMs: 250, gapMs: 10 })],
  ],
])("a reply is not buffered: %s", (_, eventAtMs) => {
  const record = recordAt(eventAtMs);
  expect(record.buffered).toBeUndefined();
  expect(record.tpotMs).toBeCloseTo((eventAtMs.at(-1) - eventAtMs[0]) / (eventAtMs.length - 1));
});

test.each([
  [4, undefined],
  [100, true],
])("one event of %d tokens is buffered: %s", (completion_tokens, buffered) => {
  const whole = event({ choices: [{ text: "a" }], usage: { completion_tokens } });
  expect(recordOf([[500, whole + done]]).buffered).toBe(buffered);
});

test("where most replies are buffered, the rest give no TPOT, ITL or goodput either", () => {
  const { values, distributions } = figuresOf([held, held, streamed]);
  expect(values).toMatchObject({ buffered_requests: 2, goodput_share: undefined, tpot_std_ms: undefined });
  expect(distributions.tpot_ms.count).toBe(0);
  expect(distributions.itl_ms.count).toBe(0);
  expect(distributions.ttft_ms.count).toBe(3);
});

test("where some are, the rest give TPOT and ITL, and goodput is given only if it is certain", () => {
  const records = [held, streamed, streamed];
  const { values, distributions } = figuresOf(records);
  expect(distributions.itl_ms.toJSON()).toMatchObject({ count: 38, min: 5, max: 5 });
  expect(distributions.tpot_ms.mean).toBe(5);
  // Even spread over all of its 502 ms, the held reply's tokens were 27 ms apart.
  expect(values.goodput_share).toBe(1);
  expect(figuresOf(records, 10).values.goodput_share).toBeUndefined();
});

async function bufferingServer() {
  const { url } = await bareServer("/v1/completions", (_, response) =>
    setTimeout(() => response.end(token.repeat(12) + done), 30),
  );
  return url;
}

test("a buffered run gives no TPOT or ITL in any format, and says why", async () => {
  const { document, values, records } = await run(await bufferingServer());
  expect(Object.keys(values).filter((name) => /tpot|itl|goodput/.test(name))).toEqual([]);
  expect(document.warnings.find(({ code }) => code === "buffered").message).toMatch(/^10 of 10 .* left out$/);
  expect(toSglangRow(document, document.cases[0], { records })).toMatchObject({
    median_ttft_ms: values.ttft_p50_ms,
    median_tpot_ms: null,
    mean_itl_ms: null,
    itls: Array(10).fill([]),
  });
});

test("a search finds no rate when buffering hides whether its limit holds", async () => {
  const search = { searchRate: true, requestRate: 500, numPrompts: 2, ttftMs: 1e6, tpotMs: 1 };
  const { document } = await run(await bufferingServer(), search);
  expect(document.cases.filter(({ metrics }) => metrics.max_request_rate)).toEqual([]);
  expect(document.cases.filter(({ settings }) => settings.limitsMet)).toEqual([]);
});
