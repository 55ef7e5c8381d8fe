import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { compareResults, loadResult } from "@llmkit/results";
import { expect, test } from "vitest";
import { runProfile } from "../src/index.js";
import { servedSilently } from "./harness.js";

const saved = fileURLToPath(new URL("./first-release/", import.meta.url));

test("its result compares with a new sweep of the same server", { timeout: 120_000 }, async () => {
  const faults = [{ kind: "empty-server-info" }, { kind: "no-usage" }];
  const { options } = await servedSilently({ maxRunning: 2, faults });
  const now = await runProfile({
    ...options,
    sweep: "both",
    osl: 16,
    prefillGranularity: 3,
    maxKvTokens: 2000,
  });
  const { comparison } = compareResults([await loadResult(join(saved, "result.json"))], [now]);
  // Only the port differs, and the two points that never ran at their concurrency are gone.
  expect(comparison.cases.map(({ settings }) => settings.map(({ key }) => key))).toEqual(
    Array(6).fill(["url"]),
  );
  expect(comparison.cases.flatMap(({ workDifferences = [] }) => workDifferences)).toEqual([]);
  expect(comparison.onlyInBase).toEqual([expect.stringContaining("n=17"), expect.stringContaining("n=3")]);
});
