// Sends and times one request on the calling thread, outside any benchmark.
import { now } from "./clock.js";
import { type Connection, Connections, type Endpoint } from "./wire/connections.js";
import { Exchange } from "./wire/exchange.js";
import { connectFailure, type Failure } from "./wire/failure.js";
import type { ReplyDetails, ReplyFacts } from "./wire/reply.js";
import type { EncodedRequest } from "./wire/request.js";
import type { Timeouts } from "./wire/timeouts.js";

/** The timeouts are checked this often, or four times in a timeout that is short. */
const MAX_CHECK_INTERVAL_MS = 1000;
const CHECKS_PER_TIMEOUT = 4;

export interface SingleResult {
  sentAt: number;
  endedAt: number;
  /** Absent if no connection could be opened. */
  reply?: ReplyFacts;
  failure?: Failure;
  /** Present unless it failed. */
  details?: ReplyDetails;
}

/** The request has a connection of its own, which is open before the clock starts. Only an abort rejects. */
export async function sendSingleRequest(
  endpoint: Endpoint,
  request: EncodedRequest,
  timeouts: Timeouts,
  callerSignal?: AbortSignal,
): Promise<SingleResult> {
  // The request listens to a signal of its own, since Node warns of one that over ten requests listen to.
  const signal = callerSignal && AbortSignal.any([callerSignal]);
  signal?.throwIfAborted();
  const connections = new Connections(endpoint, false);
  let watchdog: NodeJS.Timeout | undefined;
  let onAbort = (): void => {};
  try {
    return await new Promise<SingleResult>((resolve, reject) => {
      const send = (connection: Connection): void => {
        if (signal?.aborted) return;
        const exchange = new Exchange(connections, connection, request, true, (result) => {
          resolve({ ...result, details: result.failure ? undefined : exchange.details() });
        });
        const intervalMs = Math.min(MAX_CHECK_INTERVAL_MS, timeouts.stallMs / CHECKS_PER_TIMEOUT);
        watchdog = setInterval(() => exchange.checkTimeouts(now(), timeouts), intervalMs);
      };
      const fail = (error: Error): void => {
        resolve({ sentAt: now(), endedAt: now(), failure: connectFailure(error) });
      };
      onAbort = () => reject(signal?.reason);
      signal?.addEventListener("abort", onAbort);
      connections.open().then(send, fail);
    });
  } finally {
    signal?.removeEventListener("abort", onAbort);
    clearInterval(watchdog);
    connections.closeAll();
  }
}
