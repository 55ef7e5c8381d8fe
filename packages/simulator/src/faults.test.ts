import { isUtf8 } from "node:buffer";
import { expect, it } from "vitest";
import {
  CHAT,
  COMPLETIONS,
  chunksOf,
  eventsOf,
  messages,
  post,
  postJson,
  readLog,
  scratchFile,
  serve,
  streamed,
} from "../test/client.js";
import type { Fault } from "./faults.js";

const faulty = (...faults: Fault[]) => serve({ faults });
const completion = { prompt: "a b", max_tokens: 4 };
const chat = { messages, max_tokens: 4 };
const withUsage = { stream_options: { include_usage: true, continuous_usage_stats: true } };

it("applies a fault to every Nth request after those it skips", async () => {
  const logFile = scratchFile("log.jsonl");
  const server = await serve({ logFile, faults: [{ kind: "http-error", status: 429, every: 2, skip: 1 }] });
  const statuses = [];
  for (let sent = 0; sent < 5; sent++) statuses.push((await post(server, COMPLETIONS, completion)).status);
  await server.close();
  expect(statuses).toEqual([200, 200, 429, 200, 429]);
  expect(readLog(logFile)[2]).toMatchObject({ status: 429, fault: "http-error", outputTokens: 0 });
});

it("sends the role and comments before any token is due", async () => {
  const server = await serve({
    ttftMs: 3_600_000,
    faults: [{ kind: "role-first" }, { kind: "keep-alive", intervalMs: 1 }],
  });
  let text = "";
  for await (const chunk of (await post(server, CHAT, { ...chat, stream: true })).body ?? []) {
    text += Buffer.from(chunk);
    if (text.split(": keep-alive").length > 3) break;
  }
  expect(text).toMatch(/^:\n\n: keep-alive\n\n/);
  expect(eventsOf(text)).toMatchObject([{ choices: [{ delta: { role: "assistant", content: "" } }] }]);
});

it.each([
  [{}, Array(4).fill("reasoning_content")],
  [{ field: "reasoning", tokens: 2 }, ["reasoning", "reasoning", "content", "content"]],
  [{ field: "both", tokens: 1 }, ["reasoning_content,reasoning", "content", "content", "content"]],
] as const)("streams reasoning with %j", async (fields, expected) => {
  const events = await streamed(await faulty({ kind: "reasoning", ...fields }), CHAT, chat);
  const deltas = events.slice(0, 4).map(({ choices }) => choices[0].delta);
  expect(
    deltas.map((delta) =>
      Object.keys(delta)
        .filter((key) => key !== "role" && delta[key])
        .join(),
    ),
  ).toEqual(expected);
});

it.each([0, 2])("sends an error under HTTP 200 after %i tokens", async (afterTokens) => {
  const server = await faulty({ kind: "error-event", afterTokens, message: 'no "KV"' });
  const error = { error: { message: 'no "KV"', code: 500 } };
  const tokens = Array(afterTokens).fill({ choices: [{ finish_reason: null }] });
  expect(await streamed(server, COMPLETIONS, completion)).toMatchObject([...tokens, error, "[DONE]"]);
  expect(await postJson(server, COMPLETIONS, completion)).toMatchObject(error);
});

it("answers with no token", async () => {
  const server = await faulty({ kind: "no-tokens" });
  expect(await streamed(server, COMPLETIONS, completion)).toMatchObject([
    { choices: [{ text: "" }] },
    "[DONE]",
  ]);
  expect(await streamed(server, "/generate", { text: "a" })).toMatchObject([
    { text: "", meta_info: { completion_tokens: 0 } },
    "[DONE]",
  ]);
});

it.each([
  [{}, (chunks: Buffer[]) => !isUtf8(chunks[0])],
  [{ atByte: 5 }, (chunks: Buffer[]) => String(chunks[0]) === "data:"],
  [{ pieceBytes: 1, gapMs: 0 }, (chunks: Buffer[]) => chunks.every(({ length }) => length === 1)],
])("splits events with %j and loses nothing", async (fields, isSplit) => {
  const logFile = scratchFile("log.jsonl");
  const server = await serve({ logFile, faults: [{ kind: "split-events", ...fields }] });
  const { chunks, complete } = await chunksOf(server, COMPLETIONS, completion);
  const events = eventsOf(Buffer.concat(chunks).toString());
  expect([isSplit(chunks), complete, events.pop()]).toEqual([true, true, "[DONE]"]);
  expect(events.map(({ choices }) => choices[0].text).join("")).toMatch(/^( \w+語é🙂){4}$/u);
  await server.close();
  expect(readLog(logFile)[0].tokenAtMs).toHaveLength(4);
});

it.each([
  ["empty-choices", []],
  ["empty-text", [{ text: "" }]],
] as const)("stops early, with usage only in a last event of %s", async (shape, choices) => {
  const server = await faulty({ kind: "early-stop", afterTokens: 2 }, { kind: "usage-last", shape });
  expect(await streamed(server, COMPLETIONS, { ...completion, ...withUsage })).toMatchObject([
    { usage: null },
    { usage: null, choices: [{ finish_reason: "stop" }] },
    { usage: { completion_tokens: 2 }, choices },
    "[DONE]",
  ]);
});

it("leaves out every count", async () => {
  const server = await faulty({ kind: "no-usage" });
  const replies = [
    await streamed(server, CHAT, { ...chat, ...withUsage }),
    await postJson(server, CHAT, chat),
    await postJson(server, "/generate", { text: "a" }),
  ];
  expect(JSON.stringify(replies)).not.toMatch(/_tokens|error/);
});

it("lengthens text prompts, but not ids", async () => {
  const server = await faulty({ kind: "prompt-drift", extraTokens: 3 });
  const length = async (prompt: unknown) =>
    (await postJson(server, COMPLETIONS, { prompt })).usage.prompt_tokens;
  expect([await length("a b"), await length([1, 2])]).toEqual([5, 2]);
  expect((await postJson(server, "/tokenize", { prompt: "a b" })).count).toBe(5);
});

it("empties /server_info", async () => {
  const response = await fetch(`${(await faulty({ kind: "empty-server-info" })).url}/server_info`);
  expect([response.status, await response.text()]).toEqual([200, ""]);
});

it.each([false, true])("cuts a stream, with clean %s", async (clean) => {
  const server = await faulty({ kind: "cut-stream", afterTokens: 2, clean });
  const { chunks, complete } = await chunksOf(server, COMPLETIONS, completion);
  expect(eventsOf(chunks.join(""))).toMatchObject(Array(2).fill({ choices: [{ finish_reason: null }] }));
  expect(complete).toBe(clean);
  await expect(post(server, COMPLETIONS, completion)).rejects.toThrow("fetch failed");
});

it("goes on after a timed stall", async () => {
  const server = await faulty({ kind: "stall", afterTokens: 2, forMs: 5 });
  expect(await streamed(server, COMPLETIONS, completion)).toHaveLength(5);
});

it.each([
  [{ kind: "stall", afterTokens: 2 }, 2],
  [{ kind: "no-reply" }, 0],
] as const)("hangs with %j until it closes", async (fault, outputTokens) => {
  const logFile = scratchFile("log.jsonl");
  const server = await serve({ logFile, faults: [fault] });
  const outcome = streamed(server, COMPLETIONS, completion).catch(() => "cut");
  await expect.poll(() => server.stats().active, { timeout: 20_000 }).toBe(1);
  await expect
    .poll(async () => (await post(server, "/flush_cache", {})).status, { timeout: 20_000 })
    .toBe(200);
  await server.close();
  expect(await outcome).toBe("cut");
  expect(readLog(logFile)).toMatchObject([{ outputTokens, aborted: true, fault: fault.kind }]);
});
