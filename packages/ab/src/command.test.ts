import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { documentWith } from "../../../test/documents.js";
import { scratchFolder } from "../../../test/scratch.js";
import { runAb } from "./index.js";

/** `slow1.json` to `slow4.json` take twice the time of `fast1.json` to `fast4.json`. */
function results() {
  const files = [1, 2, 3, 4].flatMap((pair) => [
    [`fast${pair}.json`, JSON.stringify(documentWith({ time_ms: [pair], failed_requests: [0] }))],
    [`slow${pair}.json`, JSON.stringify(documentWith({ time_ms: [2 * pair], failed_requests: [0] }))],
  ]);
  const failed = JSON.stringify(documentWith({ time_ms: [1], failed_requests: [2] }));
  return {
    cwd: scratchFolder({ ...Object.fromEntries(files), "failed.json": failed }),
    warmup: 0,
    maxPairs: 4,
  };
}

// A killed process stays a zombie where nothing reaps orphans.
const isRunning = (pid) =>
  existsSync(`/proc/${pid}`) && !/\) Z/.test(readFileSync(`/proc/${pid}/stat`, "utf8"));

describe("a command's result", () => {
  test.each([
    ["on stdout", "cat NAME{pair}.json"],
    ["on stdout, after other lines", "echo '> start'; echo; cat NAME{pair}.json"],
    ["saved as {output}", "echo a table; cp NAME{pair}.json {output}"],
    ["with exit code 3", "cat NAME{pair}.json; exit 3"],
  ])("%s", async (_, line) => {
    const { comparison } = await runAb({
      ...results(),
      base: line.replace("NAME", "fast"),
      new: line.replace("NAME", "slow"),
    });
    expect(comparison.verdict).toBe("worse");
    expect(comparison.cases[0].metrics[0].runs).toEqual({ base: [1, 2, 3, 4], new: [2, 4, 6, 8] });
  });

  test("is else its wall time", async () => {
    const { comparison } = await runAb({ ...results(), base: "echo '{\"a\": 1}'", new: "sleep 0.05" });
    const [{ name, runs }] = comparison.cases[0].metrics;
    expect([name, runs.base.length]).toEqual(["wall_time_ms", 4]);
    expect(Math.min(...runs.new)).toBeGreaterThanOrEqual(50);
  });

  test("is its wall time when a benchmark's name is only a folder or asks for help", async () => {
    const line = "mkdir -p bench-serving/src && cd bench-serving && true bench-expert --help";
    const { comparison } = await runAb({ ...results(), base: line, new: line });
    expect(comparison.cases[0].metrics[0].name).toBe("wall_time_ms");
  });

  test("counts when the command exits 1 for failed requests", async () => {
    const { comparison, error } = await runAb({
      ...results(),
      base: "cat fast1.json",
      new: "cat failed.json; exit 1",
    });
    expect([comparison.cases[0].failures, error]).toEqual([{ base: 0, new: 2, isNew: true }, undefined]);
  });

  test.each([
    ["head -c 100 slow1.json", /new command gave no result: its output/],
    ["true {output}", /new command gave no result: .*\{output\}/],
    ["true", /give both commands --json/],
    ["no-such-program", /new command exited with 127.*no-such-program/],
  ])("of `%s` is refused", async (line, message) => {
    await expect(runAb({ ...results(), base: "cat fast1.json", new: line })).rejects.toThrow(message);
  });
});

test("a command that fails ends the run with its last words, and the pairs so far are kept", async () => {
  const { error, ab } = await runAb({
    ...results(),
    base: "true",
    new: "[ {pair} -lt 3 ] || { echo a >&2; echo no GPU >&2; exit 7; }",
  });
  expect(error).toEqual({ code: "command-failed", message: "the new command exited with 7: no GPU" });
  expect(ab.pairs).toHaveLength(2);
});

test("a command that overruns is ended with its children", async () => {
  const options = results();
  const { error } = await runAb({
    ...options,
    base: "true",
    new: "sleep 60 & echo $! > pid; wait",
    timeoutMs: 1500,
  });
  expect(error).toMatchObject({ code: "command-failed", option: "timeoutMs" });
  expect(isRunning(readFileSync(join(options.cwd, "pid"), "utf8").trim())).toBe(false);
});

test("keys on a command line stay out of the result", async () => {
  const result = await runAb({
    ...results(),
    base: "HF_TOKEN=hf_secret_one true --api-key 'sk-secret-two' && true",
    new: "[ {pair} = 1 ] || { echo --api-key=sk-secret-three >&2; exit 1; }",
  });
  expect(result.comparison.base.label).toMatch(/^HF_TOKEN=.* true --api-key .* && true$/);
  expect(result.error.message).toContain("--api-key");
  expect(JSON.stringify(result)).not.toContain("secret");
});
