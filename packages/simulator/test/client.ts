import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { request } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { type RequestRecord, type Simulator, type SimulatorOptions, startSimulator } from "../src/index.js";

/** A simulator that does not wait, closed when the test ends. */
export async function serve(options: SimulatorOptions = {}): Promise<Simulator> {
  const instant = options.timing === "batching" ? {} : { ttftMs: 0, tpotMs: 0 };
  const simulator = await startSimulator({ ...instant, ...options });
  onTestFinished(() => simulator.close());
  return simulator;
}

export function scratchFile(name: string): string {
  const folder = mkdtempSync(join(tmpdir(), "simulator-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return join(folder, name);
}

export function readLog(path: string): RequestRecord[] {
  const lines = readFileSync(path, "utf8").split("\n").slice(0, -1);
  return lines.map((line) => JSON.parse(line));
}

type Server = { url: string };

export function post({ url }: Server, route: string, body: unknown, init?: RequestInit): Promise<Response> {
  return fetch(url + route, { method: "POST", body: JSON.stringify(body), ...init });
}

export async function postJson(server: Server, route: string, body: unknown) {
  return JSON.parse(await (await post(server, route, body)).text());
}

export function eventsOf(text: string) {
  const data = text.split("\n\n").filter((event) => event.startsWith("data: "));
  return data.map((event) => (event === "data: [DONE]" ? "[DONE]" : JSON.parse(event.slice(6))));
}

export async function streamed(server: Server, route: string, body: object) {
  return eventsOf(await (await post(server, route, { ...body, stream: true })).text());
}

/** The HTTP chunks of a stream, and whether it ended properly. */
export function chunksOf(
  { url }: Server,
  route: string,
  body: object,
): Promise<{ chunks: Buffer[]; complete: boolean }> {
  return new Promise((done, fail) => {
    const chunks: Buffer[] = [];
    request(url + route, { method: "POST" }, (response) => {
      response.on("data", (chunk) => chunks.push(chunk));
      response.on("close", () => done({ chunks, complete: response.complete }));
    })
      .on("error", fail)
      .end(JSON.stringify({ ...body, stream: true }));
  });
}

export const COMPLETIONS = "/v1/completions";
export const CHAT = "/v1/chat/completions";
export const messages = [{ role: "user", content: "name a planet" }];
