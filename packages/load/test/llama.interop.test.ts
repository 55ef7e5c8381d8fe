import { join } from "node:path";
import { launchServer } from "@llmkit/launcher";
import { afterAll, beforeAll, expect, test } from "vitest";
import { llamaServer, tinyModel } from "../../../test/peers.js";
import { scratchFolder } from "../../../test/scratch.js";
import { run } from "./harness.js";

let server;

beforeAll(async () => {
  const args = ["--parallel", "4", "--ctx-size", "8192", "--threads", "1", "--metrics"];
  server = await launchServer({ engine: "llama-server", command: [llamaServer], model: tinyModel, args });
});
afterAll(() => server.stop());

/** The server's own totals, which the client's must match. */
async function served() {
  const text = await (await fetch(`${server.baseUrl}/metrics`)).text();
  return Number(/^llamacpp:tokens_predicted_total (\d+)/m.exec(text)[1]);
}

test.each(
  ["llama-server", "openai", "openai-chat"].flatMap((backend) => [
    [backend, true],
    [backend, false],
  ]),
)("%s (stream: %s) gives exact lengths, and the server's own total", async (backend, stream) => {
  const before = await served();
  const { values, document, codes } = await run(server.baseUrl, {
    backend,
    stream,
    randomInputLen: 100,
    maxConcurrency: 4,
    numPrompts: 12,
  });
  expect(values).toMatchObject({
    completed: 12,
    failed_requests: 0,
    input_tokens: 1200,
    output_tokens: 144,
    peak_concurrency: 4,
  });
  // The probe asks for 8.
  expect((await served()) - before).toBe(144 + 8);
  expect(document.cases[0].repeats[0].distributions.itl_ms?.count).toBe(stream ? 12 * 11 : undefined);
  expect(codes.filter((code) => !["few-samples", "client-bound"].includes(code))).toEqual([]);
});

test("the URL alone finds the route, the model, the tokenizer and the metrics", async () => {
  const { document } = await run(server.baseUrl);
  expect(document.cases[0]).toMatchObject({
    source: "measured",
    settings: { backend: "llama-server", tokenizer: "server" },
  });
  expect(document.environment.server).toMatchObject({ engine: "llama-server", version: expect.any(String) });
  expect(document.cases[0].repeats[0].samples.at(-1).values).toHaveProperty(
    "llamacpp:tokens_predicted_total",
  );
});

test("token ids are counted as sent", async () => {
  expect((await run(server.baseUrl, { tokenizePrompt: true })).values.input_tokens).toBe(400);
});

test.each(["llama-server", "openai-chat"])(
  "a shared prefix hits the cache on %s, unless it is off",
  async (backend) => {
    const lengths = {
      gspNumGroups: 1,
      gspPromptsPerGroup: 5,
      gspSystemPromptLen: 200,
      gspQuestionLen: 20,
      gspOutputLen: 2,
    };
    const options = {
      backend,
      datasetName: "generated-shared-prefix",
      ...lengths,
      numPrompts: 5,
      maxConcurrency: 1,
    };
    const { values } = await run(server.baseUrl, options);
    expect(values.input_tokens).toBe(1100);
    expect(values.cached_tokens).toBeGreaterThanOrEqual(4 * 190);
    expect((await run(server.baseUrl, { ...options, flushCache: true })).values.cached_tokens).toBe(0);
  },
);

test.each(["llama-server", "openai-chat"])(
  "an agent's turns hit the blocks that they share on %s",
  async (backend) => {
    const prompts = [
      [1, 2, 3],
      [1, 2, 3, 4, 5],
      [1, 2, 3, 4, 5, 6],
      [1, 2, 3, 4, 7],
    ];
    const requests = prompts.map((hash_ids, t) => ({
      t,
      in: 64 * hash_ids.length + 40,
      out: 4,
      hash_ids,
      think_time: 0.01,
    }));
    const datasetPath = join(scratchFolder({ "agent.json": JSON.stringify({ requests }) }), "agent.json");
    const { records, document } = await run(server.baseUrl, { backend, datasetPath, numPrompts: 1 });
    expect(records.map(({ inputTokens }) => inputTokens)).toEqual(requests.map((request) => request.in));
    // The template comes on top of the blocks, and two different words may start with the same few tokens.
    const maxExtra = document.cases[0].settings.templateTokens + 8;
    for (const [turn, sharedBlocks] of [0, 3, 5, 4].entries()) {
      expect(records[turn].cachedTokens).toBeGreaterThanOrEqual(64 * sharedBlocks);
      expect(records[turn].cachedTokens).toBeLessThanOrEqual(64 * sharedBlocks + maxExtra);
    }
  },
);

test.each(["llama-server", "openai-chat"])(
  "a prompt past the context fails on %s, in the server's words",
  async (backend) => {
    const { document } = await run(server.baseUrl, { backend, randomInputLen: 3000, numPrompts: 3 });
    expect(document.cases[0].failures).toMatchObject([
      { count: 3, messages: [expect.stringContaining("context size")] },
    ]);
  },
);
