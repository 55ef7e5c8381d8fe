import { existsSync } from "node:fs";
import { startSimulator } from "@llmkit/simulator";
import { expect, onTestFinished, test } from "vitest";
import { drifts, only, project } from "../../test/harness.js";
import { acceptRecording, diffRecordings, formatReport } from "../index.js";

test("an upgrade: both versions are shown, the evidence is kept, and accept takes it", async () => {
  const { record, check, fake, contents, options, path } = project({
    ...only("metrics", "greedy"),
    facts: [{ fact: "*", tolerance: "5%" }],
  });
  fake({ metrics: "sglang:old 1\nsglang:kept 1\n" });
  await record();
  const baseline = contents("out-s");
  const [, , third] = JSON.parse(baseline["greedy.txt"].split("\n")[0]).tokens;

  fake({ version: "2.0", metrics: "sglang:kept 1\nsglang:new 1\n", swap: [third, " wrong"] });
  const report = await check();
  const text = formatReport(report);
  expect(text).toContain("engine: recorded with sglang 1.0, now sglang 2.0\n");
  expect(text).toContain(`token 3 is the first that differs: "${third}" became " wrong"`);
  expect(report.notes).toEqual(["metrics.txt: metric sglang:new was added"]);
  expect(drifts(report).at(-1)).toEqual(["metrics.txt", "metric sglang:old", "present", "absent"]);
  expect(contents("out-s")).toEqual(baseline);
  expect(drifts(await diffRecordings(path("out-s"), path("new-s")))).toEqual(drifts(report));

  await acceptRecording({ workDir: options.workDir });
  expect([contents("out-s.previous"), existsSync(path("new-s"))]).toEqual([baseline, false]);
  expect((await check()).verdict).toBe("passed");
});

test("a running server is checked again and again, and its absence is an error", async () => {
  const server = await startSimulator({ ttftMs: 0, tpotMs: 0 });
  onTestFinished(() => server.close());
  const { record, check, starts } = project({
    probes: { determinism: { rounds: 2, "batch-size": 12, "max-tokens": 4 } },
    experiments: [
      { name: "default", clients: ["cache-experiment", "determinism", "structured"] },
      { name: "other", flags: "--other" },
    ],
  });
  await record({ baseUrl: server.url });
  const report = await check({ baseUrl: server.url });
  expect([report.verdict, report.files.length, report.now.source, starts()]).toEqual([
    "passed",
    3,
    "simulated",
    [],
  ]);
  expect([report.inconclusive, report.warnings.at(-1).code]).toEqual([true, "left-out"]);
  await server.close();
  await expect(check({ baseUrl: server.url })).rejects.toThrow("cannot reach");
});
