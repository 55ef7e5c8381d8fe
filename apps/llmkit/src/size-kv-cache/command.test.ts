import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { cyclicRows, storageResult } from "../../../../packages/sizing/test/kv-cache.js";
import { qwen32b } from "../../../../packages/sizing/test/models.js";
import { traceText } from "../../../../packages/sizing/test/plain-lru.js";
import { scratchFolder } from "../../../../test/scratch.js";
import { llmkit } from "../../test/llmkit.js";

const folder = (files = {}) =>
  scratchFolder({ "m/config.json": JSON.stringify(qwen32b), "t.jsonl": traceText(cyclicRows()), ...files });
const size = (flags: string, cwd = folder()) =>
  llmkit(`size-kv-cache --model m --trace t.jsonl ${flags}`.split(" "), { cwd });

test("each capacity is a row, and the knee and the ceiling are named", async () => {
  expect(await size("--capacity 100G,200G")).toMatchObject({
    exitCode: 0,
    stdout: expect.stringMatching(
      /100 GiB +409600 +0\.0%\n200 GiB +819200 +75\.0%\n\nKnee: .*\nCeiling: 200 GiB serves 75\.0%/,
    ),
  });
});

test("it judges each tier, the report shows the curve and the verdicts, and the result compares", async () => {
  const cwd = folder({ "disk.json": await storageResult({ write: 0.4 }) });
  const tiers = "--gpu h200 --replicas 1 --host-memory 256G --storage-result disk.json";
  const { exitCode, stdout } = await size(`${tiers} --output kv.json`, cwd);
  expect([exitCode, stdout]).toEqual([
    0,
    expect.stringMatching(
      /\nestimated +GPU pool[\s\S]*\nHost memory: worth having\. .*\nDisk: not worth having\. /,
    ),
  ]);
  expect((await llmkit(["report", "kv.json", "-o", "r.html"], { cwd })).exitCode).toBe(0);
  expect(readFileSync(join(cwd, "r.html"), "utf8")).toMatch(
    /Disk: not worth having[\s\S]*It cannot carry the rates[\s\S]*Hit rate by capacity[\s\S]*Drive writes a day/,
  );
  expect((await llmkit(["compare", "kv.json", "kv.json"], { cwd })).exitCode).toBe(0);
});

test.each([
  [[0], "1 request in 0 s"],
  [[0, 300], "2 requests in 0.30 s"],
])("a trace with the times %j is summed up as %s", async (times, text) => {
  const rows = times.map((timestamp) => ({ ...cyclicRows()[0], timestamp }));
  const { stdout } = await size("--trace-time-unit ms", folder({ "t.jsonl": traceText(rows) }));
  expect(stdout).toContain(`t.jsonl: ${text},`);
});

test("several replicas are said to need prefix-aware routing", async () => {
  expect((await size("--gpu h200 --replicas 2")).stdout).toContain("Prefix-aware routing is assumed");
});

test.each([
  ["--host-memory 1T", "--host-memory applies only with --gpu"],
  ["--capacity 1.5", "--capacity"],
  ["--gpu h200 --storage-result t.jsonl", "--storage-result"],
])("%s is bad usage", async (flags, message) => {
  expect(await size(flags)).toMatchObject({ exitCode: 2, stderr: expect.stringContaining(message) });
});
