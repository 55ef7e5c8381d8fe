// Sends requests all at once through one HTTP client, reads every reply to its end, and prints the CPU seconds that
// this took. All clients send the same body, and hand what they read to llmkit's own reader of events, so the
// difference between them is that of their HTTP layers.
// Usage: http-reader.ts CLIENT URL STREAMS TOKENS
import { request as httpRequest } from "node:http";
import { now } from "../../packages/load/src/clock.js";
import { Connections } from "../../packages/load/src/wire/connections.js";
import { EventPatterns } from "../../packages/load/src/wire/event-patterns.js";
import { Exchange } from "../../packages/load/src/wire/exchange.js";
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
const connections = new Connections(
  { host: url.hostname, port: Number(url.port), tls: false, insecure: false },
  false,
);

async function readWithLlmkit(): Promise<ReplyFacts> {
  const connection = await connections.open();
  return new Promise((resolve, reject) => {
    new Exchange(connections, connection, request, false, ({ reply, failure }) => {
      if (failure) reject(new Error(failure.message));
      else resolve(reply);
    });
  });
}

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

async function readWithFetch(): Promise<ReplyFacts> {
  const reply = new Reply(false, patterns);
  const response = await fetch(url, { method: "POST", headers, body });
  for await (const bytes of response.body ?? []) {
    reply.push(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString("latin1"), now());
  }
  reply.finish();
  return reply.facts;
}

const readers: Record<string, () => Promise<ReplyFacts>> = {
  llmkit: readWithLlmkit,
  "node:http": readWithNodeHttp,
  "undici (fetch)": readWithFetch,
};

const cpuBefore = process.cpuUsage();
const replies = await Promise.all(Array.from({ length: Number(streamsText) }, readers[clientName]));
const { user, system } = process.cpuUsage(cpuBefore);
connections.closeAll();
if (replies.some(({ times }) => times.length !== tokens)) {
  throw new Error(`${clientName} did not time ${tokens} tokens in every reply`);
}
console.log((user + system) / 1e6);
