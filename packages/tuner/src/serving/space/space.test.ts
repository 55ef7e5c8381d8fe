import { describeCommand } from "@llmkit/launcher";
import { expect, test } from "vitest";
import { prepareServingJob } from "../job.js";
import { planServingTuning } from "../plan.js";
import { flagsOf, launchOf } from "./command.js";
import { Space } from "./space.js";
import { parseVariation } from "./vary.js";

const load = { maxConcurrency: 8 };
const vllm = { engine: "vllm", model: "m", ...load };

/** The end of each flag set's command, after the port. */
async function commandsOf(options) {
  const job = await prepareServingJob({ ...vllm, ...options });
  return job.space.positions.map((_, set) =>
    describeCommand(launchOf(job, set, "serve")).replace(/^.*--port \d+ ?/, ""),
  );
}

test.each([
  ["a=32,64", ["32", "64"]],
  [" a = 32 , 64 ", ["32", "64"]],
  ["a=1..4", ["1", "2", "3", "4"]],
  ["a=4..13:4", ["4", "8", "12"]],
  ["a=32..256x2", ["32", "64", "128", "256"]],
  ["a=0.8..0.95:0.05", ["0.8", "0.85", "0.9", "0.95"]],
  ["a=-0.3..0.1:0.1", ["-0.3", "-0.2", "-0.1", "0", "0.1"]],
  ["a=-1,1..2,2", ["-1", "1", "2"]],
  ['a={"b":[1,2],"c":"x,}"},{}', ['{"b":[1,2],"c":"x,}"}', "{}"]],
  ['a="3,1","1..2"', ["3,1", "1..2"]],
  ["a=../x,k=v", ["../x", "k=v"]],
  ["A_B=0-3,4-7", ["0-3", "4-7"]],
])("%s has the values %j", (typed, values) => {
  expect(parseVariation(typed).values).toEqual(values);
});

test.each([
  [["a=1,024"], "thousands mark"],
  [["a=x,", "y"], "empty value"],
  [["a="], "empty value"],
  [["a=1-8"], "another notation"],
  [["a=2:8:2"], "another notation"],
  [["a=1...8"], "range that is not like"],
  [["a=8..1"], "ends below"],
  [["a=0.5..0.9"], "needs a step"],
  [["a=0..8x2"], "does not grow"],
  [["a=1..8:0"], "does not grow"],
  [["a=1..99999999999999"], "over 256 values"],
  [["a=1;2"], "needs commas"],
  [['a="x'], "quote"],
  [["a={1,2"], "bracket"],
  [["32,64"], "must be NAME=VALUES"],
  [["OMP_NUM_THREADS"], "needs values"],
  [["max-num-seqs"], "is no switch"],
  [["port=1,2"], "address"],
  [["tp=1,2", "tensor-parallel-size=4"], "given twice"],
  [["a=1..200", "b=1..200", "c=1..200", "d=1..200"], "1600000000 flag sets"],
])("%j is refused", async (vary, problem) => {
  const refusal = { option: "vary", message: expect.stringContaining(problem) };
  await expect(prepareServingJob({ ...vllm, vary })).rejects.toMatchObject(refusal);
});

test.each([
  [{ engine: undefined, model: undefined }, "engine"],
  [{ model: undefined }, "model"],
  [{ maxConcurrency: undefined }, "maxConcurrency"],
  [{ serverArgs: ["--port", "1"] }, "port"],
  [{ datasetPath: "/no/such/file.jsonl" }, undefined],
  [{ engine: undefined, model: undefined, serverArgs: ["serve", "{port}"] }, "vary"],
  [{ engine: undefined, model: undefined, serverArgs: ["serve"], vary: ["a"] }, "port"],
])("%j is refused before any launch", async (options, option) => {
  await expect(prepareServingJob({ ...vllm, ...options })).rejects.toMatchObject({ kind: "usage", option });
});

test.each([
  ["vllm", "enforce-eager", ["--no-enforce-eager", "--enforce-eager"]],
  ["vllm", "no-enable-prefix-caching=true,false", ["--no-enable-prefix-caching", "--enable-prefix-caching"]],
  ["vllm", "disable-log-stats", ["", "--disable-log-stats"]],
  ["sglang", "enable-mixed-chunk=off,on", ["", "--enable-mixed-chunk"]],
  ["llama-server", "cb", ["--no-cont-batching", "-cb"]],
  ["sglang", "enable-fused-qk-norm-rope", ["--no-enable-fused-qk-norm-rope", "--enable-fused-qk-norm-rope"]],
  ["llama-server", "ctk=f16,q8_0", ["-ctk f16", "-ctk q8_0"]],
  ["llama-server", "mlock", ["", "--mlock"]],
  ["llama-server", "fa=on,off", ["-fa on", "-fa off"]],
  ["llama-server", "np=8,2", ["-np 2", "-np 8"]],
  ["vllm", "max-model-len=16k,8k", ["--max-model-len 8k", "--max-model-len 16k"]],
  ["vllm", 'xy="true","false"', ["--xy true", "--xy false"]],
  ["vllm", "x=a b,$(c)", ["-x 'a b'", "-x '$(c)'"]],
])("%s gets %s as %j", async (engine, typed, ends) => {
  expect(await commandsOf({ engine, vary: [typed] })).toEqual(ends);
});

test("a varied flag replaces the user's own where it stands, and the defaults keep it", async () => {
  const options = {
    vary: ["max-num-seqs=4", "enforce-eager"],
    serverArgs: ["--max_num_seqs=2", "--enforce-eager", "-q", "fp8"],
  };
  expect(await commandsOf(options)).toEqual([
    "--max_num_seqs=4 --no-enforce-eager -q fp8",
    "--max_num_seqs=4 --enforce-eager -q fp8",
  ]);
  const plan = await planServingTuning({ ...vllm, ...options });
  expect(plan.defaultsCommand).toMatch(/--max_num_seqs=2 --enforce-eager -q fp8$/);
});

test.each([
  ["use-cache=true,false", ["--use-cache", "false"], ["--use-cache true", "--use-cache false"]],
  ["use-cache=on,off", ["--use-cache=off"], ["--use-cache=on", "--use-cache=off"]],
  ["level=1,2", ["--level", "--fast"], ["--level 1 --fast", "--level 2 --fast"]],
  ["level=1,2", ["--level", "-1"], ["--level 1", "--level 2"]],
])("%s takes the form of the user's own %j", async (typed, own, ends) => {
  const serverArgs = ["serve", "--port", "{port}", ...own];
  expect(await commandsOf({ engine: undefined, model: undefined, vary: [typed], serverArgs })).toEqual(ends);
});

test("llama-server's switch is off even where the user's arguments have its short form", async () => {
  const options = { engine: "llama-server", vary: ["cpu-moe"], serverArgs: ["-cmoe"] };
  expect(await commandsOf(options)).toEqual(["", "--cpu-moe"]);
});

test.each([
  // A launch is taken to last 135 s: a minute to start, and loads of 15 s and 60 s.
  [30, { expected: 11, max: 11 }, 11 * 135_000, []],
  [5, { expected: 1, max: 1 }, 135_000, ["time-too-short"]],
  [600, { expected: 17, max: 26 }, 17 * 135_000, []],
])("a plan for %d minutes has only the launches that fit", async (minutes, launches, expectedMs, codes) => {
  const plan = await planServingTuning({ ...vllm, maxTimeMs: 60_000 * minutes });
  expect(plan).toMatchObject({ launches, time: { expectedMs } });
  expect(plan.warnings.map(({ code }) => code)).toEqual(codes);
});

test("any command takes variables and a program, and a secret value is masked", async () => {
  const vary = ["OMP_NUM_THREADS=2", "env:lower=a", "api-key=firstkey,secondkey"];
  const job = await prepareServingJob({ ...load, vary, program: "serve", serverArgs: ["{port}"] });
  expect(describeCommand(launchOf(job, 1, "serve"))).toBe(
    "OMP_NUM_THREADS=2 lower=a serve 8000 --api-key '***'",
  );
  expect(launchOf(job, 1, "trial").args).toContain("secondkey");
  expect(flagsOf(job, 1)).toEqual({ OMP_NUM_THREADS: 2, lower: "a", "api-key": "*** #2" });
});

test("an engine offers a space, without the flags that the user has set", async () => {
  const spaceOf = async (options) => (await planServingTuning({ ...vllm, ...options })).space;
  expect((await spaceOf({}))[0]).toEqual({ name: "max-num-seqs", values: [2, 4, 6, 8] });
  const names = (await spaceOf({ engine: "llama-server", serverArgs: ["-t", "2"] })).map(({ name }) => name);
  expect(names).toEqual(["batch-size", "ubatch-size"]);
});

test("a set needs at least another's memory only along numbers that take memory", () => {
  const space = new Space([
    { size: 3, numbers: [-1, 8, 16] },
    { size: 2, numbers: [1, 2], mayFreeMemory: true },
    { size: 2 },
  ]);
  const atLeast = (position) =>
    space.positions.filter((_, set) => space.isAtLeast(set, space.setAt(position)));
  expect(atLeast([1, 0, 0])).toEqual([
    [1, 0, 0],
    [2, 0, 0],
  ]);
  expect(atLeast([0, 0, 0])).toEqual([[0, 0, 0]]);
});
