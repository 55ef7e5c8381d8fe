import { expect, test } from "vitest";
import { bareServer, event, gateway, oneToken, simulator } from "../test/harness.js";
import { openClient } from "./index.js";

test("describes the server and sends text to its own route, whole or streamed", async () => {
  const server = await simulator({ contextLength: 512, tokensPerChunk: 2, model: "m" });
  const client = await openClient({ baseUrl: server.url });
  expect(client.server).toMatchObject({ engine: "simulator", models: ["m"], contextLength: 512 });

  const whole = await client.send({ prompt: "one two", maxTokens: 5, stream: false });
  expect(whole).toMatchObject({ path: "/generate", inputTokens: 2, body: { text: whole.text } });
  const streamed = await client.send({ prompt: "one two", maxTokens: 5 });
  const words = whole.text.match(/ \w+/g);
  expect(streamed.eventTokens).toEqual([1, 2, 2]);
  expect(streamed.eventTexts).toEqual([words[0], words[1] + words[2], words[3] + words[4]]);
  const chat = await client.send({ prompt: [{ role: "user", content: "hi" }], maxTokens: 2 });
  expect(chat).toMatchObject({ path: "/v1/chat/completions", outputTokens: 2 });
  expect(await client.get("/metrics")).toMatch(/num_requests_total\{.*\} 3/);
  await expect(client.get("/none")).rejects.toThrow("GET /none failed: HTTP 404");
});

test("takes the limits of an unknown engine from its list of models", async () => {
  const model = { id: "m", owned_by: "a-proxy", max_model_len: 4096, meta: { n_params: 135_000_000 } };
  const server = await gateway(() => ({ text: JSON.stringify({ data: [model] }) }));
  const client = await openClient({ baseUrl: server.url });
  expect(client.server).toMatchObject({ engine: undefined, contextLength: 4096, parameters: 135_000_000 });
});

test("a failure is a reply, a stall is a failure, and an abort rejects", async () => {
  const server = await simulator({ contextLength: 16, faults: [{ kind: "stall" }] });
  const client = await openClient({ baseUrl: server.url, timeoutMs: 200 });
  expect((await client.send({ prompt: "a", maxTokens: 99 })).failure).toMatchObject({ status: 400 });
  expect((await client.send({ prompt: "a", maxTokens: 2 })).failure.cause).toBe("stall");
  const stop = new AbortController();
  const pending = client.send({ prompt: "a", maxTokens: 2, signal: stop.signal });
  stop.abort("enough");
  await expect(pending).rejects.toBe("enough");
  await server.close();
  expect((await client.send({ prompt: "a", maxTokens: 2 })).failure.cause).toBe("refused");
  await expect(openClient({ baseUrl: server.url })).rejects.toMatchObject({ code: "server-unreachable" });
});

test("drops a field that a strict server refuses, and sends it no more", async () => {
  let refusals = 0;
  const server = await bareServer("/v1/completions", (body, response) => {
    if (!body.ignore_eos) return response.end(event({ choices: [{ text: "é" }] }) + oneToken);
    refusals++;
    response.writeHead(400).end("unknown field ignore_eos");
  });
  const client = await openClient({ baseUrl: server.url });
  for (const _ of [1, 2]) {
    refusals = 0;
    expect((await client.send({ prompt: "a", maxTokens: 2, ignoreEos: true })).eventTexts).toEqual([
      "é",
      "a",
    ]);
  }
  expect(refusals).toBe(0);
});
