import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { startOllama } from "../../../test/engines.js";
import { ollama } from "../../../test/peers.js";
import { scratchFolder } from "../../../test/scratch.js";
import { formatReport, runCapture, writeStarterSuite } from "../src/index.js";
import { drifts } from "./harness.js";

/** A home folder in which Ollama has the model `tiny`. */
async function homeWithModel() {
  const home = scratchFolder();
  await (await startOllama(home)).stop();
  vi.stubEnv("HOME", home);
  onTestFinished(() => vi.unstubAllEnvs());
  return home;
}

test("the built-in suite records the real Ollama, passes unchanged, and names a smaller context", async () => {
  const workDir = await homeWithModel();
  const options = { suite: "ollama", program: ollama, model: "tiny", workDir };
  const recorded = await runCapture(options);
  expect([recorded.verdict, recorded.now.engine], formatReport(recorded)).toEqual([
    "passed",
    "ollama 0.24.0",
  ]);
  const unchanged = await runCapture({ ...options, check: true });
  expect(unchanged.verdict, formatReport(unchanged)).toBe("passed");
  const changed = await runCapture({ ...options, check: true, only: ["default"], vars: { context: "2048" } });
  expect(drifts(changed)).toContainEqual(["server-info.txt", "context_length", 4096, 2048]);
});

test("the starter suite for a model of Ollama's records as it is", async () => {
  const workDir = await homeWithModel();
  vi.stubEnv("OLLAMA_NO_CLOUD", "1");
  const suite = join(workDir, "capture.yaml");
  await writeStarterSuite(suite, { model: "tiny:latest" });
  expect(readFileSync(suite, "utf8")).toContain("engine: ollama");
  const report = await runCapture({ suite, program: ollama, workDir });
  expect(report.verdict, formatReport(report)).toBe("passed");
});
