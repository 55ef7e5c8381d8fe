import { copyFileSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { launchServer } from "@llmkit/launcher";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { llamaServer, otherModel, tinyModel } from "../../../test/peers.js";
import { scratchFolder } from "../../../test/scratch.js";
import { formatReport, runCapture } from "../src/index.js";
import { drifts } from "./harness.js";

const workDir = mkdtempSync(join(tmpdir(), "llmkit-capture-"));
const model = join(workDir, "model.gguf");
// With one thread the server leaves a core to the tests beside it.
const options = {
  suite: "llama-server",
  program: llamaServer,
  model,
  workDir,
  serverArgs: ["--threads", "1"],
};
const check = (more) => runCapture({ ...options, check: true, ...more });

beforeAll(async () => {
  copyFileSync(tinyModel, model);
  const report = await runCapture(options);
  expect(report.verdict, formatReport(report)).toBe("passed");
});
afterAll(() => rmSync(workDir, { recursive: true }));

test.each([1, 2, 3, 4, 5])("unchanged, check %i passes", async () => {
  const report = await check();
  expect([report.verdict, report.files.length], formatReport(report)).toEqual(["passed", 21]);
  expect(report.now).toMatchObject({
    engine: expect.stringMatching(/^llama-server b\d/),
    source: "measured",
  });
});

test("with the prompt cache off, under the same command, it names the cache", async () => {
  vi.stubEnv("LLAMA_ARG_CACHE_PROMPT", "0");
  onTestFinished(() => vi.unstubAllEnvs());
  expect(drifts(await check({ only: ["default"] }))).toEqual([
    ["cache-experiment.txt", "stable-system-prompt cached", "all", "none"],
    ["cache-experiment.txt", "id-at-end cached", "all", "none"],
  ]);
});

test("with another model, under the same name, it names the first token", async () => {
  copyFileSync(otherModel, model);
  onTestFinished(() => copyFileSync(tinyModel, model));
  const report = await check({ only: ["q8-keys"] });
  expect(drifts(report).map(([file, fact]) => `${file} ${fact}`)).toEqual(
    [1, 2, 3, 4].map((n) => `q8-keys-greedy.txt output ${n}`),
  );
  const [recorded, now] = ["out", "new"].map(
    (side) =>
      /"tokens":\[("[^"]+")/.exec(
        readFileSync(`${workDir}/${side}-llama-server/q8-keys-greedy.txt`, "utf8"),
      )[1],
  );
  expect(formatReport(report)).toContain(`token 1 is the first that differs: ${recorded} became ${now}\n`);
});

test("with a smaller context, it names the context", async () => {
  expect(drifts(await check({ only: ["default"], vars: { context: "2048" } }))).toEqual([
    [
      "server-default.command.txt",
      "command",
      expect.stringContaining("4096"),
      expect.stringContaining("2048"),
    ],
    ["server-info.txt", "context_length", 2048, 1024],
  ]);
});

test("a server that keeps running passes its second check too", async () => {
  const args = [
    "--ctx-size",
    "4096",
    "--parallel",
    "2",
    "--metrics",
    "--threads",
    "1",
    "--api-key",
    "k-12345678",
  ];
  const server = await launchServer({ engine: "llama-server", command: [llamaServer], model, args });
  onTestFinished(() => server.stop());
  const attached = {
    suite: "llama-server",
    baseUrl: server.baseUrl,
    apiKey: "k-12345678",
    workDir: scratchFolder(),
  };
  await runCapture(attached);
  const report = await runCapture({ ...attached, check: true });
  expect([report.verdict, report.files.length], formatReport(report)).toEqual(["passed", 11]);
});
