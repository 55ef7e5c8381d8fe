// A sending thread does nothing but write requests and time replies. Prompts are made, and figures added up,
// on the main thread, where their cost cannot reach a timestamp.
import { setTimeout as sleep } from "node:timers/promises";
import { parentPort } from "node:worker_threads";
import { now } from "../clock.js";
import { Connections } from "../wire/connections.js";
import { converse, type Line } from "./conversation.js";
import type { FromSender, Outcome, PassSetup, ToSender } from "./messages.js";
import { Scheduler } from "./scheduler.js";

const TICK_MS = 20;
const REPORT_MS = 100;
const OPEN_AHEAD_MS = 1000;
const LINGER_MS = 25;

const post = (message: FromSender): void => parentPort?.postMessage(message);

function openPass(setup: PassSetup, counters: Int32Array) {
  const connections = new Connections(setup.endpoint, setup.reuseConnections);
  const outcomes: Outcome[] = [];
  const lagsMs: number[] = [];
  let loop = performance.eventLoopUtilization();
  let reportedAt = 0;
  let ticker: NodeJS.Timeout | undefined;
  let closed = false;

  const line: Line = {
    setup,
    counters,
    connections,
    exchanges: new Set(),
    record: (outcome) => outcomes.push(outcome),
    maySend: () => scheduler.maySend,
  };
  const scheduler = new Scheduler(counters, setup.concurrency, {
    run: (claim) => converse(line, claim),
    onDrained: () => (setup.linger ? setTimeout(close, LINGER_MS) : close()),
  });

  function report(done: boolean): void {
    const { active, idle } = performance.eventLoopUtilization(loop);
    loop = performance.eventLoopUtilization();
    reportedAt = now();
    const load = { busyMs: active, elapsedMs: active + idle, lagsMs: lagsMs.splice(0) };
    post({
      type: "report",
      outcomes: outcomes.splice(0),
      ...load,
      done,
      reuseConnections: connections.reuse,
    });
  }

  function tick(dueAt: number): void {
    const at = now();
    // The lag of an idle thread delays nothing.
    if (line.exchanges.size > 0) lagsMs.push(Math.max(0, at - dueAt));
    ticker = setTimeout(tick, TICK_MS, at + TICK_MS);
    if (at - reportedAt < REPORT_MS) return;
    for (const exchange of line.exchanges) exchange.checkTimeouts(at, setup.timeouts);
    report(false);
  }

  function close(): void {
    if (closed) return;
    closed = true;
    clearTimeout(ticker);
    scheduler.stop();
    connections.closeAll();
    report(true);
  }

  function start(at: number, deadline: number): void {
    if (closed) return;
    loop = performance.eventLoopUtilization();
    reportedAt = now();
    tick(reportedAt);
    scheduler.start(at, deadline);
  }

  return { connections, scheduler, start, close };
}

let pass: ReturnType<typeof openPass>;

parentPort?.on("message", async (message: ToSender) => {
  if (message.type === "prepare") {
    pass = openPass(message.setup, message.counters);
    await Promise.race([pass.connections.openAhead(message.connections), sleep(OPEN_AHEAD_MS)]);
    post({ type: "ready" });
  } else if (message.type === "jobs") pass.scheduler.add(message.first, message.jobs, message.last);
  else if (message.type === "start") pass.start(message.at, message.deadline);
  else pass.close();
});
