// The files in first-release/ were written by llmkit's first release, and must not be written again.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { gateOutcome, loadResult } from "@llmkit/results";
import { expect, test } from "vitest";
import { scratchFolder } from "../../../../test/scratch.js";
import { llmkit } from "../../test/llmkit.js";

const folder = fileURLToPath(
  new URL("../../../../packages/results/test/data/first-release", import.meta.url),
);
const [result, comparison, prompts] = ["result.json", "comparison.json", "prompts.jsonl"].map((name) =>
  join(folder, name),
);

test.each([result, comparison])("file %# opens whole, and its warnings get a severity", async (file) => {
  const stored = JSON.parse(readFileSync(file, "utf8"));
  const warnings = stored.warnings.map((warning) => ({ ...warning, severity: "note" }));
  expect(await loadResult(file)).toEqual({ ...stored, warnings });
});

test("its open comparison is drawn, and does not count as checked", async () => {
  expect(gateOutcome((await loadResult(comparison)).comparison)).toBe("unchecked");
  expect(await llmkit(["report", comparison])).toMatchObject({
    exitCode: 0,
    stdout: expect.stringContaining("base.json"),
  });
});

test("its result compares with today's as the same work", async () => {
  const cwd = scratchFolder();
  const flags = "--simulate --no-sample --output-len 4 --max-concurrency 1 --repeat 2 --output today.json";
  await llmkit(["bench-serving", "--dataset-path", prompts, ...flags.split(" ")], { cwd });
  const { stdout } = await llmkit(["compare", result, "today.json", "--json"], { cwd });
  const [only, ...others] = JSON.parse(stdout).comparison.cases;
  expect([others, only.workDifferences]).toEqual([[], undefined]);
  // The simulator takes any free port.
  expect(only.settings.filter(({ key }) => key !== "url")).toEqual([]);
  const judged = only.metrics.filter(({ primary, change }) => primary && change !== undefined);
  expect(judged.map(({ name }) => name)).toEqual(
    expect.arrayContaining(["output_tokens_per_s", "ttft_p50_ms", "ttft_p90_ms"]),
  );
});
