// Runs tune-serving on real processes. No assertion rests on a measured time, which a busy machine would change.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseResult } from "@llmkit/results";
import { readExtras } from "@llmkit/results/read-extras";
import { expect, test } from "vitest";
import { llamaServer, tinyModel } from "../../../test/peers.js";
import { scratchFolder } from "../../../test/scratch.js";
import { planServingTuning, tuneServing } from "../src/index.js";

const moodyServer = fileURLToPath(new URL("moody-server.mjs", import.meta.url));
const looseLimits = { ttftMs: 60_000, tpotMs: 60_000 };

function moody(more) {
  const workDir = scratchFolder();
  const pidFile = join(workDir, "pids");
  const options = {
    serverArgs: [process.execPath, moodyServer, "--port", "{port}"],
    env: { PID_FILE: pidFile, REQUEST_LOG: join(workDir, "requests") },
    maxConcurrency: 4,
    numPrompts: 8,
    maxPairs: 2,
    workDir,
    ...looseLimits,
    ...(more.datasetName ? {} : { randomInputLen: 32, randomOutputLen: 12, randomRangeRatio: 1 }),
    ...more,
  };
  const pids = () => readFileSync(pidFile, "utf8").trim().split("\n").map(Number);
  return { options, pids, workDir };
}

function isAlive(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

test("a set that fails, shortens replies or loses an answer is a finding, and cannot win", async () => {
  const { options, pids } = moody({
    vary: ["mood=failing,terse,wrong,hungry,crashing,good"],
    maxLaunches: 20,
  });
  const result = await tuneServing(options);
  const { trials, best, answer } = result.tuning;
  expect(
    Object.fromEntries(trials.map(({ flags, outcome }) => [flags?.mood ?? "defaults", outcome])),
  ).toEqual({
    defaults: "passed",
    failing: "request-failed",
    terse: "short-replies",
    wrong: "wrong-answers",
    hungry: "gpu-oom",
    crashing: "crashed",
    good: "passed",
  });
  expect([best.flags, answer === undefined, result.error]).toEqual([{ mood: "good" }, false, undefined]);
  expect(result.cases[0].metrics.launches.value).toBe(pids().length);
  expect(pids().filter(isAlive)).toEqual([]);
  expect(readExtras(parseResult(JSON.parse(JSON.stringify(result))))).toMatchObject({
    damaged: [],
    servingTuning: { best },
  });
});

test("a question that fails is a failed request, and no wrong answer", async () => {
  const { options } = moody({ vary: ["mood=only-streaming"] });
  const { tuning } = await tuneServing(options);
  expect(tuning.trials.at(-1)).toMatchObject({
    flags: { mood: "only-streaming" },
    outcome: "request-failed",
    message: expect.stringContaining("this server only streams"),
  });
});

test("a set that breaks the chat route cannot win, unless the defaults have none either", async () => {
  const { options } = moody({ vary: ["mood=no-chat"] });
  const broken = await tuneServing(options);
  expect(broken.tuning.trials.at(-1)).toMatchObject({
    outcome: "request-failed",
    message: expect.stringContaining("no chat template"),
  });

  const baseModel = await tuneServing({
    ...options,
    vary: ["UNUSED=1"],
    serverArgs: [...options.serverArgs, "--mood", "no-chat"],
  });
  expect(new Set(baseModel.tuning.trials.map(({ outcome }) => outcome))).toEqual(new Set(["passed"]));
  expect(baseModel.warnings.map(({ code }) => code)).not.toContain("answers-unchecked");
});

test("a server that hangs is asked one question, and not all ten", async () => {
  const { options, workDir } = moody({ vary: ["mood=hanging"], timeoutMs: 300 });
  const { error } = await tuneServing({
    ...options,
    serverArgs: [...options.serverArgs, "--mood", "hanging"],
  });
  const hung = readFileSync(join(workDir, "pids-hung"), "utf8").trim().split("\n");
  // Each of three launches gets one question, and the first request of a load.
  expect([error.code, hung.length]).toEqual(["nothing-passed", 6]);
});

test("an interrupted run leaves no process, resumes, and launches nothing once it is done", async () => {
  const { options, pids } = moody({ vary: ["mood=good"] });
  const stop = new AbortController();
  let loads = 0;
  const onProgress = ({ phase }) => phase === "loading" && ++loads === 7 && stop.abort();
  const stopped = await tuneServing({ ...options, signal: stop.signal, onProgress });
  expect([stopped.error.code, stopped.tuning.answer, stopped.tuning.trials.length]).toEqual([
    "interrupted",
    undefined,
    3,
  ]);
  expect(pids().filter(isAlive)).toEqual([]);
  expect((await planServingTuning(options)).launches.saved).toBe(3);

  const resumed = await tuneServing(options);
  expect(resumed.tuning.confirmation.pairs.flatMap(({ best, defaults }) => [best, defaults]).sort()).toEqual([
    4, 5, 6, 7,
  ]);
  const again = await tuneServing(options);
  expect([again.tuning.answer, again.tuning.resumed, pids().length]).toEqual([resumed.tuning.answer, 7, 8]);
  expect(await planServingTuning({ ...options, maxLaunches: 20 })).toMatchObject({
    launches: { expected: 7, max: 7, saved: 7 },
    time: { expectedMs: 0, maxMs: 0 },
  });
  expect((await planServingTuning({ ...options, numPrompts: 9 })).launches.saved).toBe(0);

  const file = join(again.tuning.folder, "trials.json");
  writeFileSync(file, readFileSync(file, "utf8").replace('"set": 0', '"set": 5'));
  await expect(tuneServing(options)).rejects.toMatchObject({ code: "bad-state" });
  await expect(planServingTuning(options)).rejects.toMatchObject({ code: "bad-state" });
});

test("defaults that run out of memory are no end, and the full load finds nothing of the short one in the cache", async () => {
  const prefixes = { gspNumGroups: 1, gspSystemPromptLen: 64, gspQuestionLen: 8, gspOutputLen: 12 };
  const { options, workDir } = moody({
    vary: ["mood=good"],
    datasetName: "generated-shared-prefix",
    ...prefixes,
  });
  const { tuning } = await tuneServing({
    ...options,
    serverArgs: [...options.serverArgs, "--mood", "hungry"],
  });
  expect(tuning.answer).toMatchObject({ verdict: "defaults-failed", flags: { mood: "good" } });
  expect(tuning.answer.command).toMatch(/--port 8000 --mood good$/);

  const log = readdirSync(workDir).find((name) => name.startsWith("requests-"));
  const requests = readFileSync(join(workDir, log), "utf8").trim().split("\n").map(JSON.parse);
  const cached = requests
    .filter(({ promptTokens }) => promptTokens > 64)
    .map(({ cachedTokens }) => cachedTokens > 0);
  // The one prefix is computed once in each of the two loads.
  expect([cached.length, cached.filter((isCached) => !isCached).length]).toEqual([12, 2]);
});

test.each([
  [{ vary: ["mood=unknown", "x=1..9"] }, "bad-flag", 4],
  [{ vary: ["x=1..9"], extraArgs: ["--mood", "unknown"] }, "bad-flag", 1],
  [{ vary: ["mood=good"], ttftMs: 1 }, "limits-unmet", 2],
  [{ vary: ["mood=hungry"], extraArgs: ["--mood", "crashing"] }, "nothing-passed", 3],
  [{ vary: ["mood=good"], maxTimeMs: 1 }, "unconfirmed", 0],
])("%j ends with no answer, as %s", async ({ extraArgs = [], ...more }, code, launches) => {
  const { options } = moody(more);
  const { error, tuning } = await tuneServing({
    ...options,
    serverArgs: [...options.serverArgs, ...extraArgs],
  });
  expect([error.code, tuning.answer, tuning.trials.length]).toEqual([code, undefined, launches]);
});

test("it tunes the real llama-server, whose defaults here run one request at a time", async () => {
  const { tuning, cases, error } = await tuneServing({
    engine: "llama-server",
    program: llamaServer,
    model: tinyModel,
    serverArgs: ["--ctx-size", "1024", "--parallel", "1", "--threads", "1"],
    vary: ["parallel=4", "cache-type-k=f16,nonsense"],
    maxConcurrency: 4,
    numPrompts: 12,
    randomInputLen: 32,
    randomOutputLen: 24,
    randomRangeRatio: 1,
    maxPairs: 2,
    workDir: scratchFolder(),
    ...looseLimits,
  });
  expect(error).toBeUndefined();
  expect(tuning.trials[0].limit).toMatchObject({ kind: "running", running: 1, setting: "--parallel" });
  expect(tuning.trials.filter(({ outcome }) => outcome !== "passed")).toMatchObject([
    { outcome: "bad-flag", flags: { "cache-type-k": "nonsense" } },
  ]);
  expect(tuning.best.command).toMatch(
    /--port 8080 --ctx-size 1024 --parallel 4 --threads 1 --cache-type-k f16$/,
  );
  expect(cases.map(({ name, source, repeats }) => [name, source, repeats.length])).toEqual([
    ["tuning", "measured", 1],
    ["defaults", "measured", 2],
    ["best", "measured", 2],
  ]);
  const { difference, bestScore, defaultsScore } = tuning.confirmation;
  expect(difference.estimate).toBeCloseTo(bestScore - defaultsScore, 9);
  expect(cases[2].metrics.goodput_per_s.value).toBeCloseTo(bestScore, 9);
});
