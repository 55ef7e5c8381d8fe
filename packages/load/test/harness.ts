import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json, text } from "node:stream/consumers";
import { parseResult, type ResultDocument } from "@llmkit/results";
import { type Simulator, type SimulatorOptions, startSimulator } from "@llmkit/simulator";
import { onTestFinished } from "vitest";
import { type RequestRecord, runServingBenchmark, type ServingBenchmarkOptions } from "../src/index.js";
import { toRecord } from "../src/metrics/record.js";
import { Reply } from "../src/wire/reply.js";

export async function simulator(options: SimulatorOptions = {}): Promise<Simulator> {
  const server = await startSimulator({ ...(options.timing ? {} : { ttftMs: 1, tpotMs: 0.2 }), ...options });
  onTestFinished(() => server.close());
  return server;
}

/** For a test that needs TPOT: a busy machine reads the default simulator's replies in bursts. */
export const steadyPace: SimulatorOptions = { tpotMs: 10 };

export interface Ran {
  document: ResultDocument;
  /** The first case's metrics. */
  values: Record<string, number>;
  codes: string[];
  records: RequestRecord[];
}

/** Ten requests of 40 tokens in and 12 out, two at a time, unless `options` say otherwise. */
export async function run(baseUrl: string, options: ServingBenchmarkOptions = {}): Promise<Ran> {
  const records: RequestRecord[] = [];
  const small = {
    numPrompts: 10,
    maxConcurrency: 2,
    randomInputLen: 40,
    randomOutputLen: 12,
    randomRangeRatio: 1,
  };
  const onRecord = (record: RequestRecord): number => records.push(record);
  const document = parseResult(await runServingBenchmark({ baseUrl, ...small, onRecord, ...options }));
  const values = Object.fromEntries(
    Object.entries(document.cases[0].metrics).map(([name, { value }]) => [name, value]),
  );
  return { document, values, codes: document.warnings.map(({ code }) => code), records };
}

export const event = (data: unknown): string =>
  `data: ${typeof data === "string" ? data : JSON.stringify(data)}\n\n`;

/** The record of a request sent at time 0, whose reply came in these pieces at these times. */
export function recordOf(pieces: [atMs: number, text: string][], maxTokens = 512): RequestRecord {
  const reply = new Reply(true);
  for (const [atMs, text] of pieces) reply.push(Buffer.from(text).toString("latin1"), atMs);
  reply.finish();
  const endedAt = pieces[pieces.length - 1][0];
  return toRecord(
    { id: "", job: 0, turn: 0, lateMs: 0, sentAt: 0, endedAt, maxTokens, reply: reply.facts },
    0,
  );
}

type Handler = (body: Record<string, unknown>, response: ServerResponse, request: IncomingMessage) => unknown;

/** A node:http server with one generation route, and nothing else. */
export async function bareServer(path: string, handle: Handler): Promise<{ url: string; kill(): void }> {
  const server = createServer(async (request, response) => {
    if (request.url === path) handle((await json(request)) as Record<string, unknown>, response, request);
    else response.writeHead(404).end("not found");
  });
  return listen(server);
}

export interface SeenRequest {
  path: string;
  query: string;
  authorization?: string;
  body?: Record<string, unknown>;
}

interface Answer {
  status?: number;
  headers?: Record<string, string>;
  text?: string;
}

/** A server that gives every request to `answer`, whatever its route, and keeps a list of them. */
export async function gateway(
  answer: (request: SeenRequest) => Answer,
): Promise<{ url: string; requests: SeenRequest[] }> {
  const requests: SeenRequest[] = [];
  const server = createServer(async (request, response) => {
    const { pathname, search } = new URL(request.url as string, "http://localhost");
    const sent = await text(request);
    const seen = {
      path: pathname,
      query: search,
      authorization: request.headers.authorization,
      body: sent ? JSON.parse(sent) : undefined,
    };
    requests.push(seen);
    const { status = 200, headers, text: reply } = answer(seen);
    response.writeHead(status, headers).end(reply);
  });
  const { url } = await listen(server);
  return { url, requests };
}

async function listen(server: Server): Promise<{ url: string; kill(): void }> {
  await new Promise<void>((done) => server.listen(0, "127.0.0.1", done));
  const kill = (): void => server.close().closeAllConnections();
  onTestFinished(kill);
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, kill };
}

export const oneToken: string =
  event({ choices: [{ delta: { content: "a" }, finish_reason: "stop" }] }) + event("[DONE]");
