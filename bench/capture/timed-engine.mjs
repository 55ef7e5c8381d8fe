#!/usr/bin/env node
// The simulator in SGLang's place. It notes in its folder when it started, when it was ready and what it served.
import { readdirSync, writeFileSync } from "node:fs";
import { startSimulator } from "@llmkit/simulator";

const nowMs = () => Number(process.hrtime.bigint()) / 1e6;
const startedAtMs = nowMs() - 1000 * process.uptime();
const index = readdirSync(".").filter((name) => name.endsWith(".start")).length;
const simulator = await startSimulator({
  port: Number(process.argv[process.argv.indexOf("--port") + 1]),
  ttftMs: 5,
  tpotMs: 1,
  logFile: `${index}.jsonl`,
});
writeFileSync(`${index}.start`, JSON.stringify({ startedAtMs, readyAtMs: nowMs() }));
process.on("SIGTERM", () => simulator.close());
