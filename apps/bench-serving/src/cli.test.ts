import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { loadResult } from "@llmkit/results";
import { expect, onTestFinished, test } from "vitest";
import { start } from "../../../test/run.js";
import { scratchFolder } from "../../../test/scratch.js";

const bin = fileURLToPath(new URL("../dist/bin.js", import.meta.url));
const small = "--num-prompts 6 --random-input-len 30 --random-output-len 4 --random-range-ratio 1";
const linesOf = (folder, file) => readFileSync(join(folder, file), "utf8").trim().split("\n").map(JSON.parse);

function launch(flags, options) {
  const running = start(process.execPath, [bin, ...`${small} ${flags}`.split(" ")], options);
  onTestFinished(() => running.child.kill("SIGKILL"));
  return running;
}

const run = (flags, options) => launch(flags, options).finished;

test("--simulate needs no server, and says that its figures are simulated", async () => {
  const cwd = scratchFolder();
  const { exitCode, stdout } = await run(
    "--simulate --max-concurrency 1,2 --output r.json --records r.jsonl",
    { cwd },
  );
  const { cases } = await loadResult(join(cwd, "r.json"));
  expect([exitCode, cases.map(({ source }) => source)]).toEqual([0, ["simulated", "simulated"]]);
  expect(stdout).toContain("Tokens: 180 in (0.0% cached), 24 out");
  expect(stdout).toMatch(
    new RegExp(`\nconcurrency=2 +simulated +${cases[1].metrics.output_tokens_per_s.value.toFixed(2)} `),
  );
  expect(linesOf(cwd, "r.jsonl").filter((record) => record.case === "concurrency=2")).toHaveLength(6);
});
