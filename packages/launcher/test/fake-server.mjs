// A server that does what the JSON in its first argument says; see Script in fake.ts.
import { spawn } from "node:child_process";
import { writeSync } from "node:fs";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";

const script = JSON.parse(process.argv[2]);
const rest = process.argv.slice(3);
const say = (line, fd = 1) => writeSync(fd, `${line}\n`);

async function perform(steps = []) {
  for (const step of steps) {
    if (typeof step === "string") say(step);
    else if ("stderr" in step) say(step.stderr, 2);
    else if ("sleepMs" in step) await sleep(step.sleepMs);
    else if ("exit" in step) process.exit(step.exit);
    else if ("kill" in step) process.kill(process.pid, step.kill);
    else if ("shell" in step) spawn("sh", ["-c", step.shell], { stdio: "inherit", ...step.options });
    else if ("mebibytes" in step) {
      const block = Buffer.from(`${"x".repeat(1023)}${step.end}`.repeat(1024));
      // Not writeSync, which fails on a full pipe in newer Nodes.
      for (let count = 0; count < step.mebibytes; count++) {
        await new Promise((done) => process.stdout.write(block, done));
      }
    }
  }
}

// It also ends by itself, so that a failed test leaves nothing for long.
setTimeout(() => process.exit(99), 200_000);
if (script.onTerm) process.on("SIGTERM", () => perform(script.onTerm));
await perform(script.steps);

const answers = script.health ?? [200];
if (answers.length > 0) {
  createServer((request, response) => {
    if (request.url === "/about") {
      return response.end(JSON.stringify({ rest, env: process.env, cwd: process.cwd() }));
    }
    if (request.url === "/work") return perform(script.onWork);
    if (request.url !== (script.healthPath ?? "/health")) return response.writeHead(404).end();
    const answer = answers.length > 1 ? answers.shift() : answers[0];
    if (answer !== "hang") response.writeHead(answer).end();
  }).listen(Number(rest[rest.indexOf("--port") + 1]), "127.0.0.1");
}
