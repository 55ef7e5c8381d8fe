#!/usr/bin/env node
// An engine on the made-up GPU of fake.json, in the folder that FAKE names. `launches` scripts single launches
// by their number, and `values` by the searched flag's value: lines to log, changes to the GPU, and an ending.
import { spawn } from "node:child_process";
import { appendFileSync, readFileSync, writeFileSync, writeSync } from "node:fs";
import { Server } from "node:http";

const folder = process.env.FAKE;
const args = process.argv.slice(2);
const fake = JSON.parse(readFileSync(`${folder}/fake.json`, "utf8"));
const value = Number(args[args.findIndex((arg) => /gpu-experts$|cpu-moe$|offload-gb$/.test(arg)) + 1]);
const number = readFileSync(`${folder}/launches.jsonl`, "utf8").split("\n").length;
const script = { ...fake.always, ...fake.values?.[value], ...fake.launches?.[number] };

// Like a scheduler that holds the GPU: it would outlive its parent, and it may ignore SIGTERM.
const worker = spawn("sh", ["-c", `${script.stubborn ? "trap '' TERM; " : ""}exec sleep 600`], {
  stdio: "ignore",
});
worker.unref();
if (script.stubborn) process.on("SIGTERM", () => {});
const record = { value, args, pids: [process.pid, worker.pid], mark: process.env.MARK };
appendFileSync(`${folder}/launches.jsonl`, `${JSON.stringify(record)}\n`);

function say(lines = []) {
  writeFileSync(`${folder}/said`, String(Date.now()));
  for (const line of lines) writeSync(1, `${line}\n`);
}

// `routes` answers in the simulator's place, with a status, a body and lines to log. Status 0 never answers.
const { emit } = Server.prototype;
Server.prototype.emit = function (name, request, response) {
  const isOuter = name === "request" && String(this.address().port) === args[args.indexOf("--port") + 1];
  const route = isOuter && script.routes?.[request.url];
  if (!route) return emit.call(this, name, request, response);
  say(route.lines);
  return route.status === 0 || response.writeHead(route.status).end(route.body);
};

say(script.lines);
if (script.ending === "exit") process.exit(1);
if (script.ending === "hang") setInterval(() => {}, 1000);
else {
  process.env.LLMKIT_SIMULATED_WORLD = JSON.stringify({ ...fake.world, ...script.world });
  await import("../dist/stand-in.js");
}
