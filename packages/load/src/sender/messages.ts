// What the main thread and the sending threads say to each other. Times are on the clock of clock.ts.
import type { Endpoint } from "../wire/connections.js";
import type { Timeouts } from "../wire/exchange.js";
import type { Failure } from "../wire/failure.js";
import type { ReplyFacts } from "../wire/reply.js";
import type { RequestStyle } from "../wire/request.js";
import type { Job } from "../workloads/types.js";

/** Indexes of the counters that all threads share. */
export const counter = {
  /** The first job that no thread has claimed. Every thread is given every job, and the first free one sends it. */
  nextJob: 0,
  activeJobs: 1,
  inFlight: 2,
  peakInFlight: 3,
  threads: 4,
} as const;

export interface PassSetup {
  endpoint: Endpoint;
  style: RequestStyle;
  /** Jobs in progress at once; may be Infinity. */
  concurrency: number;
  timeouts: Timeouts;
  keepText: boolean;
  reuseConnections: boolean;
  /** Waits a moment at the end, to see whether the server closes its connections. */
  linger: boolean;
  /** Starts each request's id. */
  idPrefix: string;
}

export type ToSender =
  | { type: "prepare"; setup: PassSetup; counters: Int32Array; connections: number }
  | { type: "jobs"; first: number; jobs: Job[]; last: boolean }
  | { type: "start"; at: number; deadline: number }
  | { type: "stop" };

export interface Outcome {
  id: string;
  job: number;
  turn: number;
  /** When its schedule wanted it sent; undefined without one. */
  dueAt?: number;
  /** How long it was due, with a slot free, before this client got to it. */
  lateMs: number;
  /** Present if it had to open a connection. */
  connectMs?: number;
  sentAt: number;
  endedAt: number;
  maxTokens: number;
  plannedInputTokens?: number;
  reply?: ReplyFacts;
  failure?: Failure;
}

export interface SenderReport {
  type: "report";
  outcomes: Outcome[];
  /** How late a steady timer fired: what an event that arrived then would have waited. */
  lagsMs: number[];
  /** Since the last report. */
  busyMs: number;
  elapsedMs: number;
  /** Set on the last report of a pass. */
  done: boolean;
  reuseConnections: boolean;
}

export type FromSender = { type: "ready" } | SenderReport;
