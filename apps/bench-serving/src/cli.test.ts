import { join } from "node:path";
import { loadResult } from "@llmkit/results";
import { expect, test } from "vitest";
import { scratchFolder } from "../../../test/scratch.js";
import { linesOf, run } from "../test/command.js";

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
