// What real engines showed about the facts of a recording.
import { join } from "node:path";
import { expect, test } from "vitest";
import { recordedVllm } from "../../../../test/recorded.js";
import { scratchFolder } from "../../../../test/scratch.js";
import { diffOf, drifts, jsonLines } from "../../test/harness.js";
import { kinds } from "../clients/index.js";

const readAs = (kind, text) => kinds[kind].read(join(scratchFolder({ file: text }), "file"));

test("a good start of the real vLLM has no error, though a warning quotes one", async () => {
  const log = recordedVllm("good-start.log");
  expect(log).toMatch(/WARNING .*Found ulimit .*OSError:/);
  expect([...(await readAs("log", log)).facts.keys()]).toEqual([]);
});

test("an error counts before the server is told to stop, and not after", async () => {
  const stop = recordedVllm("stop.log");
  const error = "(APIServer pid=1) ERROR 12-31 14:11:02 [async_llm.py:1] AsyncLLM output_handler failed.\n";
  expect([...(await readAs("log", stop + error)).facts.keys()]).toEqual([]);
  expect([...(await readAs("log", error + stop)).facts.keys()]).toEqual([
    "logged AsyncLLM output_handler failed.",
  ]);
});

test("replies that agree only because they are empty make a blind probe", async () => {
  const withText = (text) =>
    jsonLines({ mode: "alone", round: 1, text }, { summary: true, distinct_alone: 1, rounds: 1 });
  expect((await readAs("determinism", withText(""))).warnings).toMatchObject([{ code: "blind-probe" }]);
  expect((await readAs("determinism", withText("a"))).warnings).toBeUndefined();
});

test("a server's settings are facts, except against a baseline that did not record them", async () => {
  const counts = { model: "m", context_length: 9, max_running_requests: null, parameters: null };
  const recording = (more) => ({ "server-info.txt": JSON.stringify({ ...counts, ...more }) });
  const withPool = (kv_tokens) => recording({ max_running_requests: 8, settings: { kv_tokens } });
  expect(drifts(await diffOf(recording(), withPool(1000)))).toEqual([]);
  expect(drifts(await diffOf(withPool(1000), withPool(990)))).toEqual([]);
  expect(drifts(await diffOf(withPool(1000), withPool(900)))).toEqual([
    ["server-info.txt", "kv_tokens", 1000, 900],
  ]);
});
