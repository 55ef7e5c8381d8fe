import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { readProcess } from "../../../packages/launcher/src/process/table.js";
import { documentWith } from "../../../test/documents.js";
import { start } from "../../../test/run.js";
import { scratchFolder } from "../../../test/scratch.js";
import { bin, llmkit } from "./llmkit.js";

const PATIENCE = { timeout: 30_000 };

function runs() {
  const files = [0, 1, 2, 3, 4, 5].flatMap((pair) =>
    Object.entries({
      base: 100,
      noisy: 100 + 30 * (-1) ** pair,
      jittery: 100 + 4 * (-1) ** pair,
    }).map(([name, time]) => [`${name}${pair}.json`, JSON.stringify(documentWith({ time_ms: [time] }))]),
  );
  return { cwd: scratchFolder(Object.fromEntries(files)) };
}

test.each([
  ["cat base{pair}.json", ["--strict"], 0, /Verdict: same/],
  [
    "cat noisy{pair}.json",
    ["--max-pairs", "5"],
    3,
    /25% is not ruled out for time_ms\.\nAbout \d+ pairs.*\nReached --max-pairs after 5/,
  ],
  ["cat jittery{pair}.json", ["--max-pairs", "5"], 0, /cannot tell.*\nA regression of 25% is ruled out/],
  ["cat jittery{pair}.json", ["--max-pairs", "5", "--strict"], 3, /Verdict: cannot tell/],
  ["sleep 100", ["--max-time", "1"], 3, /nothing is checked/],
  ["exit 4", [], 1, /error: the new command exited with 4/],
  ["no-such-program", [], 2, /error: the new command exited with 127/],
])("`%s` with %o exits %i", async (next, flags, exitCode, text) => {
  const ran = await llmkit(["ab", "cat base{pair}.json", next, "--seed", "3", ...flags], runs());
  expect([ran.exitCode, ran.stdout + ran.stderr]).toEqual([exitCode, expect.stringMatching(text)]);
});

test("a run without a pair leaves an earlier result alone", async () => {
  const cwd = scratchFolder({ "ab.json": "the earlier result" });
  expect((await llmkit(["ab", "true", "exit 4", "--output", "ab.json"], { cwd })).exitCode).toBe(1);
  expect(readFileSync(join(cwd, "ab.json"), "utf8")).toBe("the earlier result");
});

test("nothing that a command started outlives a SIGKILL", async () => {
  const cwd = scratchFolder();
  const stubborn = "trap '' TERM; setsid sleep 100 & echo $$ $! > pids.tmp; mv pids.tmp pids; sleep 100";
  const running = start(process.execPath, [bin, "ab", stubborn, stubborn], { cwd, env: { TMPDIR: cwd } });
  const pids = await vi.waitFor(() => readFileSync(join(cwd, "pids"), "utf8").trim().split(" "), PATIENCE);
  const living = () => pids.filter((pid) => readProcess(Number(pid))?.ended === false);
  expect(living()).toHaveLength(2);
  running.child.kill("SIGKILL");
  await vi.waitFor(() => expect(living()).toEqual([]), PATIENCE);
});

test("Ctrl-C ends the command, removes the scratch files and keeps the pairs", async () => {
  const cwd = scratchFolder();
  const temp = scratchFolder();
  const args = [bin, "ab", "true", "[ {pair} -lt 3 ] || sleep 100", "--output", "ab.json"];
  const running = start(process.execPath, args, { cwd, env: { TMPDIR: temp } });
  await running.waitFor(/pair 2 of/);
  running.child.kill("SIGINT");
  expect((await running.finished).exitCode).toBe(130);
  expect(JSON.parse(readFileSync(join(cwd, "ab.json"), "utf8")).ab.pairs).toHaveLength(2);
  expect(readdirSync(temp)).toEqual([]);
});
