import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import { Batcher } from "./batcher.js";
import { Counters } from "./counters.js";

function setUp(merge) {
  const passes = [];
  const run = async (jobs, { signal }) => {
    passes.push(jobs.map((job) => job.input).join(""));
    await setImmediate();
    if (signal.aborted) passes.push("stopped");
    if (jobs[0].input === "!") throw new Error("broken");
    return { outputs: jobs.map((job) => job.input.toUpperCase()), computeMs: 1 };
  };
  const batcher = new Batcher({ run }, merge);
  const submit = (input, tokens = 1, signal = new AbortController().signal) =>
    batcher.submit({ input }, { tokens, slots: tokens }, signal);
  return { passes, submit };
}

test("waiting requests share a pass, in order and up to a cap", async () => {
  const { passes, submit } = setUp(true);
  const done = await Promise.all([
    submit("a"),
    submit("b", 2),
    submit("c", 3),
    submit("d", 600),
    submit("e"),
  ]);
  expect(passes).toEqual(["a", "bc", "d", "e"]);
  expect(done.map(({ output, passTokens }) => output + passTokens)).toEqual(["A1", "B5", "C5", "D600", "E1"]);
});

test("with merging off, each request has its own pass", async () => {
  const { passes, submit } = setUp(false);
  await Promise.all([submit("a"), submit("b"), submit("c")]);
  expect(passes).toEqual(["a", "b", "c"]);
});

test("a cancelled request is never computed, and a failed pass stops no other", async () => {
  const { passes, submit } = setUp(true);
  const cancel = new AbortController();
  const all = Promise.allSettled([submit("!"), submit("b", 1, cancel.signal), submit("c")]);
  cancel.abort();
  expect((await all).map(({ status }) => status)).toEqual(["rejected", "rejected", "fulfilled"]);
  expect(passes).toEqual(["!", "c"]);
});

test.each([
  [1, ["a", "bc"]],
  [2, ["a", "bc", "stopped"]],
])("with %d of a pass's two requests cancelled, the passes are %j", async (count, expected) => {
  const { passes, submit } = setUp(true);
  const cancels = [new AbortController(), new AbortController()];
  const first = submit("a");
  const rest = Promise.allSettled(["b", "c"].map((input, i) => submit(input, 1, cancels[i].signal)));
  await first;
  for (const cancel of cancels.slice(0, count)) cancel.abort();
  expect((await rest).filter(({ status }) => status === "rejected")).toHaveLength(count);
  await setImmediate();
  expect(passes).toEqual(expected);
});

test("the server's rate counts overlapping time once and idle time not at all", () => {
  const counters = new Counters();
  counters.begin(0);
  counters.begin(100);
  counters.end(0, 200, 30);
  counters.end(100, 300, 30);
  counters.begin(9000);
  counters.end(9000, 9200, 40);
  expect(counters.read()).toEqual({
    requests: 3,
    tokens: 100,
    failed: 0,
    requestMs: 600,
    busyMs: 500,
    tokensPerSecond: 200,
  });
});
