// The gate on real bench-serving runs against simulated servers. No outcome here depends on this machine's speed.
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startSimulator } from "../../../packages/simulator/src/index.js";
import { scratchFolder } from "../../../test/scratch.js";
import { bin, llmkit } from "./llmkit.js";

const LLMKIT = `${process.execPath} ${bin}`;
const LOAD =
  "--num-prompts 8 --random-input-len 16 --random-output-len 80 --random-range-ratio 1 --no-sample";

async function benchmarkOn(...faults) {
  const simulator = await startSimulator({ tpotMs: 1, faults });
  onTestFinished(() => simulator.close());
  return `${LLMKIT} bench-serving --base-url ${simulator.url} ${LOAD}`;
}

async function ab(base, next, cwd = scratchFolder()) {
  const { exitCode, stdout, stderr } = await llmkit(["ab", base, next, "--warmup", "0", "--json"], { cwd });
  return { exitCode, stderr, cases: stdout ? JSON.parse(stdout).comparison?.cases : undefined };
}

const truncating = { kind: "early-stop", afterTokens: 10 };

test.each([
  ["plainly", "BENCH"],
  ["with replies left to end", "BENCH --disable-ignore-eos"],
  ["with its own --output", "BENCH --output result.json"],
  ["through env, a shell and a pipe", "env A=1 sh -c 'BENCH --json' | head -c 0; true"],
])("a server that cuts replies short fails the gate, typed %s", async (_, line) => {
  const base = line.replace("BENCH", await benchmarkOn());
  const { exitCode, cases } = await ab(base, line.replace("BENCH", await benchmarkOn(truncating)));
  expect([exitCode, cases[0].tool, cases[0].workDifferences[0].kind]).toEqual([
    1,
    "bench-serving",
    "truncated",
  ]);
  expect(cases[0].metrics.filter(({ primary, change }) => primary && change !== undefined)).toEqual([]);
});

test("every benchmark of a script counts", async () => {
  const good = await benchmarkOn();
  const script = (second) => `${good} --json\n${second} --max-concurrency 4\n`;
  const cwd = scratchFolder({ "base.sh": script(good), "new.sh": script(await benchmarkOn(truncating)) });
  const { exitCode, cases } = await ab("sh base.sh", "sh new.sh", cwd);
  expect([exitCode, cases.map(({ workDifferences }) => workDifferences?.[0].kind)]).toEqual([
    1,
    [undefined, "truncated"],
  ]);
});

test("the ranks of one run count as that run", async () => {
  const ranks = (benchmark) => {
    const rank = (number) => `${benchmark} --world-size 2 --rank ${number} --output $d/rank${number}.json`;
    return `d=$(mktemp -d -p .); ${rank(0)} & ${rank(1)}; wait`;
  };
  // Each rank sends half of the 8 requests.
  const { cases } = await ab(ranks(await benchmarkOn()), ranks(await benchmarkOn(truncating)));
  expect(cases.map(({ metrics }) => metrics.find(({ name }) => name === "completed").new)).toEqual([8]);
});

test("a benchmark whose result does not come back is refused, not timed", async () => {
  const hidden = `env -u LLMKIT_RESULT_DIR ${await benchmarkOn()}`;
  expect(await ab(hidden, hidden)).toMatchObject({
    exitCode: 2,
    stderr: expect.stringMatching(/runs bench-serving .*--json/),
  });
});

test.each([
  ["bench-serving", () => benchmarkOn()],
  ["bench-expert", () => `${LLMKIT} bench-expert --hidden-size 64 --intermediate-size 64 --num-requests 2`],
  ["bench-storage", () => `${LLMKIT} bench-storage --file-size 8M --page-size 64K --warmup 0 --iterations 2`],
])("a script that keeps the result of %s from coming back is refused, not timed", async (_, benchmark) => {
  const cwd = scratchFolder({ "run.sh": `echo starting\nenv -u LLMKIT_RESULT_DIR ${await benchmark()}\n` });
  expect(await ab("sh run.sh", "sh run.sh", cwd)).toMatchObject({
    exitCode: 2,
    stderr: expect.stringMatching(/runs an llmkit benchmark .*--json/),
  });
});

test("every request failing on both sides fails the gate", async () => {
  const broken = () => benchmarkOn({ kind: "http-error", skip: 1 });
  const { exitCode, cases } = await ab(await broken(), await broken());
  expect([exitCode, cases[0].failures]).toEqual([1, { base: 8, new: 8, isNew: false, all: true }]);
});

test("two files of one name are different work", async () => {
  const cwd = scratchFolder({
    "a/prompts.jsonl": '{"prompt":"one two"}\n',
    "b/prompts.jsonl": '{"prompt":"six ten"}\n',
  });
  const reading = (folder) =>
    `${LLMKIT} bench-serving --simulate --output-len 4 --dataset-path ${join(folder, "prompts.jsonl")}`;
  const { exitCode, cases } = await ab(reading("a"), reading("b"), cwd);
  expect([exitCode, cases[0].workDifferences[0].kind]).toEqual([3, "dataset"]);
});
