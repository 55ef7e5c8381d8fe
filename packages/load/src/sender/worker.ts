// A sending thread does nothing but write requests and time replies. Prompts are made, and figures added up,
// on the main thread, where their cost cannot reach a timestamp. So that a thread starts quickly, this file and
// all that it imports load no other package.
import { setTimeout as sleep } from "node:timers/promises";
import { parentPort } from "node:worker_threads";
import { now } from "../clock.js";
import { Connections } from "../wire/connections.js";
import type { Turn } from "../workloads/types.js";
import { sendSession } from "./agent-session.js";
import { type SenderContext, sendJob } from "./conversation.js";
import type { FromSender, JobBatch, PrepareMessage, RequestOutcome, ToSender } from "./messages.js";
import { Scheduler } from "./scheduler.js";

/** The period of the timer whose lateness measures the event loop's lag. */
const TICK_MS = 20;
const REPORT_EVERY_MS = 100;
/** The start waits no longer than this for the first wave's connections. */
const OPEN_AHEAD_MS = 1000;
/** How long a pass with `linger` waits to see whether the server closes its connections. */
const LINGER_MS = 25;

/** This thread's part in one pass. */
interface ThreadPass {
  openConnections(count: number): Promise<void>;
  addJobs(batch: JobBatch): void;
  start(at: number, deadline: number): void;
  close(): void;
}

function post(message: FromSender): void {
  parentPort?.postMessage(message);
}

/** Whoever waits for a turn from the main thread, by the ticket of its order. */
const orders = new Map<number, (turn: Turn) => void>();
let tickets = 0;

function fetchTurn(session: number, turn: number): Promise<Turn> {
  const ticket = tickets++;
  post({ type: "order", ticket, session, turn });
  return new Promise((resolve) => orders.set(ticket, resolve));
}

function openPass({ setup, counters, reuseConnections }: PrepareMessage): ThreadPass {
  const connections = new Connections(setup.endpoint, reuseConnections);
  const outcomes: RequestOutcome[] = [];
  const lagsMs: number[] = [];
  let utilization = performance.eventLoopUtilization();
  let reportedAt = 0;
  let ticker: NodeJS.Timeout | undefined;
  let isClosed = false;

  const context: SenderContext = {
    setup,
    counters,
    connections,
    exchanges: new Set(),
    record: (outcome) => outcomes.push(outcome),
    maySend: () => scheduler.maySend,
    waitUntil: (at) => scheduler.waitUntil(at),
    fetchTurn,
  };
  const scheduler = new Scheduler(counters, setup.concurrency, {
    run(claimed) {
      const { session } = claimed.job;
      return session ? sendSession(context, claimed, session) : sendJob(context, claimed);
    },
    onDrained() {
      if (setup.linger) setTimeout(close, LINGER_MS);
      else close();
    },
  });

  function report(done: boolean): void {
    const { active, idle } = performance.eventLoopUtilization(utilization);
    utilization = performance.eventLoopUtilization();
    reportedAt = now();
    let partialReplies = 0;
    for (const exchange of context.exchanges) partialReplies += exchange.progress;
    post({
      type: "report",
      partialReplies,
      outcomes: outcomes.splice(0),
      lagsMs: lagsMs.splice(0),
      busyMs: active,
      elapsedMs: active + idle,
      done,
      reuseConnections: connections.reuse,
    });
  }

  function tick(dueAt: number): void {
    const at = now();
    // The lag of an idle thread delays nothing.
    if (context.exchanges.size > 0) lagsMs.push(Math.max(0, at - dueAt));
    ticker = setTimeout(tick, TICK_MS, at + TICK_MS);
    if (at - reportedAt < REPORT_EVERY_MS) return;
    for (const exchange of context.exchanges) exchange.checkTimeouts(at, setup.timeouts);
    report(false);
  }

  function start(at: number, deadline: number): void {
    if (isClosed) return;
    utilization = performance.eventLoopUtilization();
    reportedAt = now();
    tick(reportedAt);
    scheduler.start(at, deadline);
  }

  function close(): void {
    if (isClosed) return;
    isClosed = true;
    clearTimeout(ticker);
    scheduler.stop();
    connections.closeAll();
    report(true);
  }

  return {
    openConnections: (count) => connections.openAhead(count),
    addJobs: (batch) => scheduler.add(batch),
    start,
    close,
  };
}

let pass: ThreadPass;

parentPort?.on("message", async (message: ToSender) => {
  switch (message.type) {
    case "prepare":
      pass = openPass(message);
      await Promise.race([pass.openConnections(message.connections), sleep(OPEN_AHEAD_MS)]);
      post({ type: "ready" });
      break;
    case "jobs":
      pass.addJobs(message.batch);
      break;
    case "start":
      pass.start(message.at, message.deadline);
      break;
    case "turn":
      orders.get(message.ticket)?.(message.turn);
      orders.delete(message.ticket);
      break;
    case "stop":
      pass.close();
      break;
  }
});
