// A server of no known engine: the simulator, behind a front that answers one known question. `--mood` says how it
// goes wrong. Each bad mood is also ten times as fast, so that it would win if it were allowed to.
import { appendFileSync, writeSync } from "node:fs";
import { createServer, request } from "node:http";
import { text } from "node:stream/consumers";
import { flagValue } from "@llmkit/core";
import { startSimulator } from "@llmkit/simulator";

const args = process.argv.slice(2);
const mood = flagValue(args, ["--mood"]) ?? "slow";
const fatalLines = {
  hungry: "torch.OutOfMemoryError: CUDA out of memory.",
  unknown: "server: error: unrecognized arguments: --mood",
  crashing: "Segmentation fault",
};
const faults = {
  failing: [{ kind: "http-error", status: 500, skip: 2, every: 4 }],
  terse: [{ kind: "early-stop", afterTokens: 4 }],
};

appendFileSync(process.env.PID_FILE, `${process.pid}\n`);
if (mood in fatalLines) {
  writeSync(1, `${fatalLines[mood]}\n`);
  process.exit(1);
}

const isHonest = mood === "slow" || mood === "good";
const simulator = await startSimulator({
  ttftMs: { slow: 300, good: 60 }[mood] ?? 6,
  tpotMs: 4,
  faults: faults[mood],
  logFile: process.env.REQUEST_LOG && `${process.env.REQUEST_LOG}-${process.pid}`,
});

createServer(async (incoming, reply) => {
  const { url, method, headers } = incoming;
  const body = await text(incoming);
  if (url.endsWith("/completions") && mood === "hanging") {
    appendFileSync(`${process.env.PID_FILE}-hung`, `${url}\n`);
    return;
  }
  if (mood === "only-streaming" && method === "POST" && JSON.parse(body).stream === false) {
    reply.writeHead(500).end("this server only streams");
    return;
  }
  if (mood === "no-chat" && method === "POST" && JSON.parse(body).stream === false) {
    if (url.endsWith("/chat/completions")) reply.writeHead(400).end("this server has no chat template");
    else reply.end(JSON.stringify({ choices: [{ index: 0, text: "Paris", finish_reason: "stop" }] }));
    return;
  }
  if (url === "/v1/chat/completions") {
    const content = isHonest || mood in faults ? "Paris" : "Lyon";
    reply.setHeader("content-type", "application/json");
    reply.end(JSON.stringify({ choices: [{ index: 0, message: { content }, finish_reason: "stop" }] }));
    return;
  }
  const forwarded = request(simulator.url + url, { method, headers }, (answer) => {
    reply.writeHead(answer.statusCode, answer.headers);
    answer.pipe(reply);
  });
  forwarded.on("error", () => reply.destroy()).end(body);
}).listen(Number(flagValue(args, ["--port"])), "127.0.0.1");
