#!/usr/bin/env node
// Poses as SGLang, with the simulator behind it. fake.json in its folder says how it misbehaves,
// for every start or under `when` for those with a certain flag.
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { startSimulator } from "@llmkit/simulator";

const args = process.argv.slice(2);
const settings = existsSync("fake.json") ? JSON.parse(readFileSync("fake.json", "utf8")) : {};
const fake = Object.assign({ version: "1.0" }, settings, ...args.map((arg) => settings.when?.[arg]));
const flag = (name) => (args.includes(name) ? args[args.indexOf(name) + 1] : undefined);
appendFileSync("starts.txt", `${args.join(" ")}\n`);
process.stdout.write(`[${new Date().toISOString()}] started with ${args.join(" ")}\n${fake.log ?? ""}\n`);
if (fake.logsVariable) process.stdout.write(`${fake.logsVariable}=${process.env[fake.logsVariable]}\n`);
if (fake.failToStart) process.exit(1);

const simulator = await startSimulator({
  ttftMs: fake.ttftMs ?? 0,
  tpotMs: 0,
  apiKey: flag("--api-key"),
  prefixCache: fake.prefixCache,
  faults: fake.faults,
});
const edits = {
  "/v1/models": (body) => body.replace("llmkit-simulator", "sglang"),
  "/server_info": () => JSON.stringify({ version: fake.version }),
  "/metrics": (body) => fake.metrics ?? body,
  "/v1/chat/completions": (body) =>
    fake.says ? body.replace(/"content":"[^"]*"/, `"content":${JSON.stringify(fake.says)}`) : body,
};

createServer(async (request, response) => {
  const { url, method, headers } = request;
  if (method === "POST" && fake.crash) process.exit(9);
  if (method === "POST" && fake.hang) return;
  const body = method === "POST" ? await text(request) : undefined;
  const reply = await fetch(simulator.url + url, {
    method,
    body,
    headers: { authorization: headers.authorization ?? "" },
  });
  const whole = await reply.text();
  const edited = (edits[url]?.(whole) ?? whole).replaceAll(...(fake.swap ?? ["", ""]));
  response.writeHead(reply.status, { "content-type": reply.headers.get("content-type") ?? "text/plain" });
  response.end(edited);
}).listen(Number(flag("--port")), "127.0.0.1");
