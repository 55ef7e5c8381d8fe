import { expect, test } from "vitest";
import { openClient } from "../src/index.js";
import { PROBE_TOKENS } from "../src/server/probe.js";
import { bareServer, event, oneToken, run } from "./harness.js";

const ROUTE = "/v1/completions";
const token = event({ choices: [{ text: "a" }] });
const countedToken = (count) => event({ choices: [{ text: "a" }], usage: { completion_tokens: count } });

/** Writes a piece every 5 ms until the client leaves. */
function writeForEver(response, pieceAt) {
  let written = 0;
  const timer = setInterval(() => response.writableNeedDrain || response.write(pieceAt(++written)), 5);
  response.on("close", () => clearInterval(timer));
}

/** Answers the probe properly. */
function endlessServer(pieceAt, status = 200) {
  return bareServer(ROUTE, (body, response) => {
    if (body.max_tokens === PROBE_TOKENS) response.end(oneToken);
    else writeForEver(response.writeHead(status), pieceAt);
  });
}

const twoRequests = { numPrompts: 2, randomOutputLen: 2 };

test.each([
  ["tokens", () => token, "overrun"],
  ["counted tokens", countedToken, "overrun"],
  ["tokens whose count stands still", () => countedToken(1), "stall"],
  ["comments after a token", (nth) => (nth === 1 ? token : ": keep-alive\n\n"), "stall"],
  ["a JSON body", (nth) => (nth === 1 ? '{"choices":[{"text":"' : "a"), "stall"],
])("the timeout ends an endless reply of %s", async (_, pieceAt, cause) => {
  const { url } = await endlessServer(pieceAt);
  const { document } = await run(url, { ...twoRequests, timeoutMs: 1500 });
  expect(document.cases[0].failures).toMatchObject([{ cause, count: 2 }]);
});

test.each([
  ["tokens", () => token.repeat(500), 200, "after 4112 events"],
  ["text", () => event({ choices: [{ text: "a".repeat(2 ** 20) }] }), 200, "text is over 16 MiB"],
  ["a JSON body", () => "{".repeat(2 ** 20), 200, "over 16 MiB"],
  ["an error's body", () => "busy ", 503, "HTTP 503: busy"],
])("an endless flood of %s is cut without waiting for the timeout", async (_, pieceAt, status, words) => {
  const { url } = await endlessServer(pieceAt, status);
  const { document } = await run(url, { ...twoRequests, keepText: true, timeoutMs: 3_600_000 });
  expect(document.cases[0].failures).toMatchObject([
    { count: 2, messages: [expect.stringContaining(words)] },
  ]);
});

test("an endless reply fails the probe, and the client's request", async () => {
  const { url } = await bareServer(ROUTE, (_, response) => writeForEver(response, () => token.repeat(500)));
  expect((await run(url)).document.error).toMatchObject({
    code: "probe-failed",
    message: expect.stringContaining("passed its limit of 8 tokens"),
  });
  const client = await openClient({ baseUrl: url });
  expect((await client.send({ prompt: "a", maxTokens: 2 })).failure.cause).toBe("overrun");
});
