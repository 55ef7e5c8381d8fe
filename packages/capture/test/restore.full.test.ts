// The tiers of SGLang and vLLM need a GPU, apart from vLLM's example connector, which keeps pages in files.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { launchServer } from "@llmkit/launcher";
import { expect, onTestFinished, test } from "vitest";
import { enginesFolder, startSglang } from "../../../test/engines.js";
import { smolFolder } from "../../../test/peers.js";
import { scratchFolder } from "../../../test/scratch.js";
import { formatReport } from "../src/index.js";
import { expectLogprobs, probeRestore } from "./restore.js";

/** The size of a block in vLLM on a CPU. */
const PAGE_TOKENS = 128;

/** Zeroes the second page of every stored prompt, in each layer's safetensors file. */
function zeroSecondPage(folder) {
  const names = readdirSync(folder, { recursive: true }).filter((name) => name.endsWith(".safetensors"));
  for (const name of names) {
    const bytes = readFileSync(join(folder, name));
    const dataStart = 8 + bytes.readUInt32LE();
    const [tokens] = JSON.parse(bytes.subarray(8, dataStart).toString()).kv_cache.shape;
    if (tokens < 2 * PAGE_TOKENS) continue;
    const pageBytes = ((bytes.length - dataStart) / tokens) * PAGE_TOKENS;
    writeFileSync(join(folder, name), bytes.fill(0, dataStart + pageBytes, dataStart + 2 * pageBytes));
  }
}

test("vLLM restores a real model's pages from files, and one wrong page is found", async () => {
  const folder = scratchFolder();
  const connector = {
    kv_connector: "ExampleConnector",
    kv_role: "kv_both",
    kv_connector_extra_config: { shared_storage_path: folder },
  };
  const limits = ["--max-model-len", "1024", "--kv-cache-memory-bytes", "64M"];
  const server = await launchServer({
    engine: "vllm",
    command: [`${enginesFolder}/vllm`, "serve"],
    model: smolFolder,
    args: [...limits, "--enable-prompt-tokens-details", "--kv-transfer-config", JSON.stringify(connector)],
  });
  onTestFinished(() => server.stop());
  await expectLogprobs(server.baseUrl);

  const sound = await probeRestore(server.baseUrl, { questions: 8 });
  expect([sound.report.verdict, sound.report.warnings], formatReport(sound.report)).toEqual(["passed", []]);
  expect(sound.summary.lower_tier_tokens).toBe(sound.summary.cached_tokens);

  // The eviction's last step comes after the last file is written, and before the prompt is restored.
  const onProgress = ({ done, total }) => total && done === total && zeroSecondPage(folder);
  const { report, answers } = await probeRestore(server.baseUrl, { questions: 8 }, { onProgress });
  expect(formatReport(report)).toContain("same output is false");
  expect(answers.map(({ difference }) => difference)).toContain("beyond-rounding");
});

test("SGLang without a second tier misses, and says so if the prompt never left its pool", async () => {
  const server = await startSglang(["--max-total-tokens", "4096"]);
  onTestFinished(() => server.stop());
  await expectLogprobs(server.baseUrl);

  const evicted = await probeRestore(server.baseUrl, { questions: 2 });
  expect(formatReport(evicted.report)).toContain("the reply did not come from the cache");
  const kept = await probeRestore(server.baseUrl, { questions: 2, "evict-tokens": 1 });
  expect([kept.report.verdict, kept.summary.lower_tier_tokens]).toEqual(["inconclusive", 0]);
  expect(kept.report.reason).toContain("still in the first tier");
});
