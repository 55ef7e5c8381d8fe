import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { formatResult, parseResult } from "@llmkit/results";
import { expect, test } from "vitest";
import { rig } from "../../test/harness.js";

test("proves the boundary that only a long prompt shows, confirms a margin, and saves it all", async () => {
  const { tune, launches, options } = rig();
  const result = await tune({
    env: { ...options.env, MARK: "set" },
    serverArgs: ["--api-key", "sk-tuner-key"],
  });
  expect(result.answer).toMatchObject({
    max: { value: 9 },
    failed: { value: 10 },
    recommended: { value: 7 },
  });
  expect(result.outcomes).toEqual(expect.arrayContaining(["9 passed", "10 gpu-oom", "7 passed"]));
  expect(result.trials.find(({ value }) => value === 9).promptTokens).toBe(4128);
  expect([result.codes, launches()[0].mark]).toEqual([[], "set"]);

  // What was confirmed is what is to be served.
  const confirmed = launches()
    .find(({ value }) => value === 7)
    .args.join(" ");
  expect(result.answer.command.split("fake-engine.mjs ")[1]).toBe(
    confirmed.replace(/--port \d+/, "--port 30000").replace("sk-tuner-key", "'***'"),
  );
  const { metrics } = parseResult(JSON.parse(formatResult(result))).cases[0];
  expect(metrics).toMatchObject({
    max_gpu_experts: { value: 9 },
    recommended_gpu_experts: { value: 7 },
    launches: { value: launches().length },
  });
  const saved = readdirSync(result.folder).map((name) => readFileSync(join(result.folder, name), "utf8"));
  expect([saved.length, saved.join().includes("sk-tuner-key")]).toEqual([launches().length + 1, false]);
});
