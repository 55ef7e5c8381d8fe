import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { runAb } from "../src/index.js";
import { results } from "./results.js";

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
