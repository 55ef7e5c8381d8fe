import { once } from "node:events";
import { connect } from "node:net";
import { text as readAll } from "node:stream/consumers";
import { describe, expect, it } from "vitest";
import { CHAT, COMPLETIONS, messages, post, postJson, serve, streamed } from "../../test/client.js";

describe.each(["fixed", "batching"] as const)("with %s timing", (timing) => {
  it("streams the same completion that it gives whole, for text or its ids", async () => {
    const server = await serve({ timing });
    const { tokens } = await postJson(server, "/tokenize", { prompt: "one two three" });
    const whole = await postJson(server, COMPLETIONS, { prompt: "one two three", max_tokens: 3 });
    const events = await streamed(server, COMPLETIONS, { prompt: tokens, max_tokens: 3 });
    expect(whole.usage).toMatchObject({ prompt_tokens: 3, completion_tokens: 3, total_tokens: 6 });
    expect(events.pop()).toBe("[DONE]");
    expect(events.map(({ choices }) => choices[0].text).join("")).toBe(whole.choices[0].text);
    expect(events.map(({ choices }) => choices[0].finish_reason)).toEqual([null, null, "length"]);
    expect(events[0]).toMatchObject({ object: "text_completion", model: "simulated", usage: null });
  });

  it("reports cached tokens until the cache is flushed", async () => {
    const server = await serve({ timing });
    const cached = async () =>
      (await postJson(server, COMPLETIONS, { prompt: "word ".repeat(40), max_tokens: 1 })).usage
        .prompt_tokens_details.cached_tokens;
    expect([await cached(), await cached()]).toEqual([0, 32]);
    expect((await post(server, "/flush_cache?timeout=1", {})).status).toBe(200);
    expect(await cached()).toBe(0);
  });
});

it("streams chat with its template's tokens, bundles and running usage", async () => {
  const server = await serve({ tokensPerChunk: 4 });
  const stream_options = { include_usage: true, continuous_usage_stats: true };
  const events = await streamed(server, CHAT, { messages, max_completion_tokens: 11, stream_options });
  expect(events.slice(0, -1).map(({ usage }) => usage.completion_tokens)).toEqual([1, 5, 9, 11, 11, 11]);
  expect(events[0].choices[0].delta.role).toBe("assistant");
  expect(events[1].choices[0].delta.content).toMatch(/^( \w+){4}$/);
  expect(events[4].choices[0].finish_reason).toBe("length");
  expect(events[5]).toMatchObject({
    object: "chat.completion.chunk",
    choices: [],
    usage: { prompt_tokens: 6 },
  });
  expect((await postJson(server, "/tokenize", { messages })).count).toBe(6);
});

it("repeats all the output in each event of /generate", async () => {
  const server = await serve();
  const body = { input_ids: [5, 6], sampling_params: { max_new_tokens: 3 } };
  const [first, , last] = await streamed(server, "/generate", body);
  expect(first.meta_info).toMatchObject({ finish_reason: null, prompt_tokens: 2, completion_tokens: 1 });
  expect(last.meta_info).toMatchObject({
    finish_reason: { type: "length", length: 3 },
    completion_tokens: 3,
  });
  expect((await postJson(server, "/v1/detokenize", { tokens: last.output_ids })).text).toBe(last.text.trim());
  expect(await postJson(server, "/generate", body)).toMatchObject({
    text: last.text,
    output_ids: last.output_ids,
  });
});

it("describes itself, and labels every reply", async () => {
  const server = await serve({ model: 'a"b', kvTokens: 4096, contextLength: 100 });
  await postJson(server, COMPLETIONS, { model: "default", prompt: "a b c", max_tokens: 4 });
  const get = async (route: string) => {
    const response = await fetch(server.url + route);
    expect([response.status, response.headers.get("llmkit-simulated")]).toEqual([200, "1"]);
    return response.text();
  };
  expect(await get("/health")).toBe("");
  expect(JSON.parse(await get("/v1/models")).data).toMatchObject([
    { id: 'a"b', owned_by: "llmkit-simulator" },
  ]);
  expect(JSON.parse(await get("/model_info")).model_path).toBe('a"b');
  expect(JSON.parse(await get("/server_info"))).toMatchObject({
    max_total_num_tokens: 4096,
    context_length: 100,
  });
  const metrics = await get("/metrics");
  expect(metrics).toContain('sglang:generation_tokens_total{engine_type="unified",model_name="a\\"b"} 4\n');
  expect(metrics).toMatch(/^sglang:prompt_tokens_histogram_bucket\{.*le="\+Inf"\} 1$/m);
});

it.each([
  [COMPLETIONS, { model: "other", prompt: "a" }, 404, '"other" does not exist'],
  [
    COMPLETIONS,
    { prompt: "a b c", max_tokens: 8 },
    400,
    "context length of 10 tokens: 3 in the prompt and 8",
  ],
  [COMPLETIONS, { prompt: "a ".repeat(10) }, 400, "context length"],
  [COMPLETIONS, { prompt: " " }, 400, "prompt is empty"],
  [COMPLETIONS, { prompt: ["a", "b"] }, 400, "list of token ids"],
  [COMPLETIONS, { prompt: "a", max_tokens: 0 }, 400, "max_tokens must be"],
  [COMPLETIONS, { prompt: "a", n: 2 }, 400, "n must be 1"],
  [COMPLETIONS, { prompt: "a", stream: "yes" }, 400, "stream must be"],
  [COMPLETIONS, null, 400, "JSON object"],
  [COMPLETIONS, undefined, 400, "not JSON"],
  [CHAT, { messages: [null] }, 400, "role must be"],
  [CHAT, { messages: [{ role: "user", content: [{ type: "image_url" }] }] }, 400, "text parts"],
  ["/generate", { input_ids: [-1] }, 400, "input_ids must be"],
  ["/v1/models", {}, 405, "takes GET"],
  ["/nothing", {}, 404, "no route"],
])("refuses %s with %j", async (route, body, code, message) => {
  const response = await post(await serve({ contextLength: 10 }), route, body);
  expect([response.status, response.headers.get("llmkit-simulated")]).toEqual([code, "1"]);
  expect(await response.json()).toMatchObject({ error: { code, message: expect.stringContaining(message) } });
});

it("refuses a streamed /generate that is too long in an event, as SGLang does", async () => {
  const events = await streamed(await serve({ contextLength: 10 }), "/generate", { text: "a ".repeat(10) });
  expect(events).toMatchObject([{ error: { code: 400 } }, "[DONE]"]);
});

it("refuses a body over its limit, and a request that the pool can never hold", async () => {
  const server = await serve({ timing: "batching", kvTokens: 16 });
  expect((await postJson(server, COMPLETIONS, { prompt: "a".repeat(2 ** 25) })).error.code).toBe(413);
  expect((await postJson(server, COMPLETIONS, { prompt: "a", max_tokens: 16 })).error.message).toMatch(
    "KV pool",
  );
});

it("demands its key on all but the health and metrics routes", async () => {
  const server = await serve({ apiKey: "right" });
  const status = async (key: string) =>
    (await post(server, COMPLETIONS, { prompt: "a" }, { headers: { authorization: `Bearer ${key}` } }))
      .status;
  expect([await status("right"), await status("wrong"), await status("r")]).toEqual([200, 401, 401]);
  const replies = await Promise.all(
    ["/v1/models", "/health", "/metrics"].map((route) => fetch(server.url + route)),
  );
  expect(replies.map((each) => each.status)).toEqual([401, 200, 200]);
});

describe("on a bare socket", () => {
  const request = (version: string, maxTokens: number, extra = "") => {
    const body = JSON.stringify({ text: "a", stream: true, sampling_params: { max_new_tokens: maxTokens } });
    return `POST /generate HTTP/${version}\r\nhost: x\r\n${extra}content-length: ${body.length}\r\n\r\n${body}`;
  };
  const open = (port: number, requests: string) => {
    const socket = connect(port, "127.0.0.1");
    socket.write(requests);
    return socket;
  };

  it("does not frame chunks for HTTP/1.0", async () => {
    const reply = await readAll(open((await serve()).port, request("1.0", 1)));
    expect(reply).toMatch(/\r\n\r\ndata: \{.*\}\n\ndata: \[DONE\]\n\n$/);
  });

  it("answers pipelined requests in order", async () => {
    const requests = request("1.1", 3) + request("1.1", 2, "connection: close\r\n");
    const reply = await readAll(open((await serve()).port, requests));
    expect(reply.match(/(?<="completion_tokens":)\d|DONE/g)?.join(" ")).toBe("1 2 3 DONE 1 2 DONE");
  });

  it("ends pipelined requests when their client leaves", async () => {
    const server = await serve({ ttftMs: 3_600_000 });
    const socket = open(server.port, request("1.1", 1).repeat(2));
    await expect.poll(() => server.stats().active, { timeout: 20_000 }).toBe(2);
    socket.destroy();
    await expect.poll(() => server.stats().active, { timeout: 20_000 }).toBe(0);
  });

  it("holds events back from a client that does not read, and then sends them all", async () => {
    const server = await serve();
    const socket = open(server.port, request("1.1", 4000, "connection: close\r\n"));
    await once(socket, "readable");
    const metrics = async () => (await fetch(`${server.url}/metrics`)).text();
    await expect.poll(metrics, { timeout: 20_000 }).toMatch(/num_running_reqs\{.*\} 0/);
    expect(server.stats().active).toBe(1);
    expect((await readAll(socket)).match(/data: /g)).toHaveLength(4001);
  });
});

it("answers a JSON schema with a value that fits it, streamed or whole", async () => {
  const server = await serve({});
  const properties = { a: { type: "string" }, b: { type: "integer", minimum: 3 }, c: { enum: ['x "y"'] } };
  const request = { messages, response_format: { json_schema: { schema: { type: "object", properties } } } };
  const [{ message, finish_reason }] = (await postJson(server, CHAT, request)).choices;
  expect([JSON.parse(message.content), finish_reason]).toEqual([
    { a: "simulated", b: 3, c: 'x "y"' },
    "stop",
  ]);
  const events = (await streamed(server, CHAT, request)).slice(0, -1);
  expect(events.map(({ choices }) => choices[0].delta.content ?? "").join("")).toBe(message.content);
});
