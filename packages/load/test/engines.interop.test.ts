// bench-serving against the real Dynamo, Ollama and llama-server. apps/llmkit/test has SGLang and vLLM.
import { expect, onTestFinished, test } from "vitest";
import { expectEqualCounts, expectTwoAtOnce, measure } from "../../../test/engine-checks.js";
import { startDynamo, startLlamaServer, startOllama } from "../../../test/engines.js";
import { scratchFolder } from "../../../test/scratch.js";
import { runServingBenchmark } from "../src/index.js";

async function urlOf(starting) {
  const server = await starting;
  onTestFinished(() => server.stop());
  return server.baseUrl;
}

test("Dynamo is recognised, counts as we do, and is sent no other engine's flush", async () => {
  const baseUrl = await urlOf(startDynamo(["--max-num-seqs", "2", "--num-gpu-blocks-override", "1000"]));
  const measured = await measure(baseUrl);
  expectEqualCounts(measured);
  expectEqualCounts(await measure(baseUrl, { backend: "openai-chat", maxConcurrency: 2 }));
  expect(measured.result.limit).toMatchObject({ kind: "running", running: 2 });
  expect(measured.document.environment.server).toMatchObject({
    engine: "dynamo",
    version: "1.6.1",
    settings: { maxRunning: 2, kvTokens: 64_000 },
  });
  await expect(runServingBenchmark({ baseUrl, numPrompts: 1, flushCache: true })).rejects.toThrow(
    "dynamo has no way to empty its prefix cache",
  );
});

test("llama-server counts as we do, cached tokens included, and its slots are named as the limit", async () => {
  const baseUrl = await urlOf(startLlamaServer(["--parallel", "2"]));
  const measured = await measure(baseUrl);
  expectTwoAtOnce(measured, "--parallel");
  const shared = await measure(baseUrl, {
    datasetName: "generated-shared-prefix",
    gspNumGroups: 1,
    gspPromptsPerGroup: 12,
    gspSystemPromptLen: 200,
    gspOutputLen: 16,
  });
  expect(shared.values.cached_tokens).toBeGreaterThan(1000);
  for (const { values } of [measured, shared]) {
    expect(values.server_prefill_tokens).toBe(values.input_tokens - values.cached_tokens);
    expect(values.server_output_tokens).toBe(values.output_tokens);
  }
});

test("Ollama is recognised, its own API counts as we do, and its limit shows without metrics", async () => {
  const baseUrl = await urlOf(startOllama(scratchFolder()));
  // Without metrics, a queue shows only where the waits are far longer than a prefill. Long replies make them so.
  const measured = await measure(baseUrl, { randomInputLen: 20, randomOutputLen: 800 });
  expectTwoAtOnce(measured, "OLLAMA_NUM_PARALLEL");
  expect(measured.document.environment.server).toMatchObject({
    engine: "ollama",
    version: "0.24.0",
    settings: { contextLength: 1024, quantization: "F16" },
  });

  const prompts = ["The longest river in Africa", "One two three, four five six, seven eight"];
  const rows = prompts.map((prompt) => JSON.stringify({ prompt, output_tokens: 20 })).join("\n");
  const datasetPath = `${scratchFolder({ "prompts.jsonl": rows })}/prompts.jsonl`;
  const { values } = await measure(baseUrl, { datasetPath, nonce: false, numPrompts: 2, maxConcurrency: 1 });
  const own = { input_tokens: 0, output_tokens: 0 };
  for (const prompt of prompts) {
    const request = { model: "tiny", prompt, stream: false, options: { num_predict: 20, temperature: 0 } };
    const reply = await fetch(`${baseUrl}/api/generate`, { method: "POST", body: JSON.stringify(request) });
    const { prompt_eval_count, eval_count } = await reply.json();
    own.input_tokens += prompt_eval_count;
    own.output_tokens += eval_count;
  }
  expect(values).toMatchObject({ ...own, output_tokens: 40 });
  expect(own.output_tokens).toBe(40);
});
