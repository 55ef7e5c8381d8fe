// What the main thread and the sending threads say to each other. Times are on the clock of clock.ts.
// A pass is one stretch of sending with one setup: the probe, the warm-up, or one repeat of a case.
import type { Endpoint } from "../wire/connections.js";
import type { Failure } from "../wire/failure.js";
import type { ReplyFacts } from "../wire/reply.js";
import type { RequestStyle } from "../wire/request.js";
import type { Timeouts } from "../wire/timeouts.js";
import type { LoadJob, Turn } from "../workloads/types.js";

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
  /** One style for each data-parallel rank. The jobs take these in turn, in place of `style`. */
  pinnedStyles?: RequestStyle[];
  /** The most jobs in progress at once. It may be Infinity. */
  concurrency: number;
  timeouts: Timeouts;
  keepText: boolean;
  /** Waits a moment at the end, to see whether the server closes its connections. */
  linger: boolean;
  /** Starts each request's id. */
  idPrefix: string;
}

export interface JobBatch {
  /** The index of the first of `jobs` in the pass. */
  first: number;
  jobs: LoadJob[];
  isLast: boolean;
}

export interface PrepareMessage {
  type: "prepare";
  setup: PassSetup;
  counters: Int32Array;
  reuseConnections: boolean;
  /** How many connections to open before the start. */
  connections: number;
}

export type ToSender =
  | PrepareMessage
  | { type: "jobs"; batch: JobBatch }
  | { type: "start"; at: number; deadline: number }
  | { type: "turn"; ticket: number; turn: Turn }
  | { type: "stop" };

/** What a sending thread saw of one request. */
export interface RequestOutcome {
  id: string;
  job: number;
  turn: number;
  /** In an agent's session, the share of the job that this request is. */
  jobShare?: number;
  /** When the schedule wanted it sent, if there is a schedule. */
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

/** What happened on one thread since its last report. */
export interface SenderReport {
  type: "report";
  outcomes: RequestOutcome[];
  /** How late a steady timer fired. An event that arrived at that moment would have waited as long. */
  lagsMs: number[];
  /** How much of each reply in flight has come, from 0 to 1, added up. */
  partialReplies: number;
  busyMs: number;
  elapsedMs: number;
  /** Set on the last report of a pass. */
  done: boolean;
  /** False once the server was seen to close connections unannounced. */
  reuseConnections: boolean;
}

/** Asks for a turn of an agent's session. The answer has the same ticket. */
export interface TurnOrder {
  type: "order";
  ticket: number;
  session: number;
  turn: number;
}

export type FromSender = { type: "ready" } | TurnOrder | SenderReport;
