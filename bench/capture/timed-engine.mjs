#!/usr/bin/env node
// The simulator in SGLang's place. It notes in its folder when it started, when it was ready, and how long it
// had a request of any kind open.
import { subscribe } from "node:diagnostics_channel";
import { readdirSync, writeFileSync } from "node:fs";
import { startSimulator } from "@llmkit/simulator";

const nowMs = () => Number(process.hrtime.bigint()) / 1e6;
const times = { startedAtMs: nowMs() - 1000 * process.uptime(), readyAtMs: 0, busyMs: 0 };
let open = 0;
let sinceMs = 0;
subscribe("http.server.request.start", (message) => {
  if (open++ === 0) sinceMs = nowMs();
  /** @type {{ response: import("node:http").ServerResponse }} */ (message).response.once("close", () => {
    if (--open === 0) times.busyMs += nowMs() - sinceMs;
  });
});

const port = Number(process.argv[process.argv.indexOf("--port") + 1]);
const simulator = await startSimulator({ port, ttftMs: 5, tpotMs: 1 });
times.readyAtMs = nowMs();
process.on("SIGTERM", () => {
  const index = readdirSync(".").filter((name) => name.endsWith(".times")).length;
  writeFileSync(`${index}.times`, JSON.stringify(times));
  simulator.close();
});
