import { readFileSync } from "node:fs";
import { join } from "node:path";
import { findEngine } from "@llmkit/engines";
import { openClient } from "@llmkit/load";
import { expect } from "vitest";
import { only, project } from "./harness.js";

/** Runs the `kv-restore` probe on a running server, and gives its report and the lines of its file. */
export async function probeRestore(baseUrl, settings = {}, options = {}) {
  const { record } = project({ ...only("kv-restore"), probes: { "kv-restore": settings } });
  const report = await record({ baseUrl, ...options });
  const lines = readFileSync(join(report.now.folder, "kv-restore.txt"), "utf8").trim().split("\n");
  const answers = lines.map((line) => JSON.parse(line));
  const summary = answers.pop();
  return { report, summary, answers };
}

/** Holds an engine's record to its real reply: a greedy token is the likeliest of the five at its position. */
export async function expectLogprobs(baseUrl) {
  const client = await openClient({ baseUrl });
  const { logprobs } = findEngine(client.server.engine);
  const request = { prompt: "One, two,", maxTokens: 3, stream: false, extraBody: logprobs.fields(5) };
  const choices = logprobs.read((await client.send(request)).body);
  expect(choices.map((choice) => choice.logprobs.size)).toEqual([5, 5, 5]);
  for (const choice of choices) {
    expect(choice.logprobs.get(choice.token)).toBe(Math.max(...choice.logprobs.values()));
  }
}
