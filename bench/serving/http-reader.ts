// Sends requests all at once through one of Node's HTTP clients, and reads every reply to its end. What it reads goes
// to llmkit's own reader of events, so it differs from llmkit's client only in the HTTP layer.
// Usage: http-reader.ts CLIENT URL STREAMS TOKENS
import { request as httpRequest } from "node:http";
import { Pool } from "undici";
import { now } from "../../packages/load/src/clock.js";
import { EventPatterns } from "../../packages/load/src/wire/event-patterns.js";
import { Reply, type ReplyFacts } from "../../packages/load/src/wire/reply.js";
import { encodeRequest } from "../../packages/load/src/wire/request.js";

const [clientName, baseUrl, streamsText, tokensText] = process.argv.slice(2);
const url = new URL("/v1/completions", baseUrl);
const tokens = Number(tokensText);
const headers = { "content-type": "application/json" };
const request = encodeRequest(
  {
    route: "completions",
    path: url.pathname,
    query: "",
    headers: { host: url.host, ...headers },
    model: "simulated",
    stream: true,
    temperature: 0,
    ignoreEos: true,
    extraBody: {},
    omit: [],
  },
  { text: "Count to ten." },
  tokens,
  "http-reader",
);
const [, body] = request.bytes.toString().split("\r\n\r\n");
const patterns = new EventPatterns();
const pool = new Pool(url.origin);

async function readWithNodeHttp(): Promise<ReplyFacts> {
  const reply = new Reply(false, patterns);
  await new Promise((resolve, reject) => {
    const sending = httpRequest(url, { method: "POST", headers }, (response) => {
      response.on("data", (bytes: Buffer) => reply.push(bytes.toString("latin1"), now()));
      response.on("end", resolve);
      response.on("error", reject);
    });
    sending.on("error", reject);
    sending.end(body);
  });
  reply.finish();
  return reply.facts;
}

/** `dispatch` is undici's lowest and fastest level. */
async function readWithUndici(): Promise<ReplyFacts> {
  const reply = new Reply(false, patterns);
  await new Promise((resolve, reject) => {
    pool.dispatch(
      { path: url.pathname, method: "POST", headers, body },
      {
        onRequestStart: () => undefined,
        onResponseData: (_, bytes) => reply.push(bytes.toString("latin1"), now()),
        onResponseEnd: resolve,
        onResponseError: (_, error) => reject(error),
      },
    );
  });
  reply.finish();
  return reply.facts;
}

const read = clientName === "undici" ? readWithUndici : readWithNodeHttp;
const replies = await Promise.all(Array.from({ length: Number(streamsText) }, read));
await pool.close();
if (replies.some(({ times }) => times.length !== tokens)) {
  throw new Error(`${clientName} did not time ${tokens} tokens in every reply`);
}
