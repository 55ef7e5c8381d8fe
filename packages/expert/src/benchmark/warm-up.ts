import { ConnectError } from "@connectrpc/connect";
import { ExpertError } from "@llmkit/expert-compute";
import type { Answer } from "../client/spread.js";
import { FAST_REQUEST_MS } from "../option-table.js";
import { INFO_HEADER, parseInfo, type ServerInfo } from "../rpc/metadata.js";
import { isReply } from "./closed-loop.js";
import type { BenchmarkSettings } from "./settings.js";

/**
 * Sends the untimed requests, and returns what the server said of itself. `afterEach` gets that after each request.
 * A failed request is no reason to stop, unless it shows that nothing is there to measure.
 */
export async function warmUp(
  send: (index: number) => Promise<Answer>,
  { warmup: count, warmupMs }: Pick<BenchmarkSettings, "warmup" | "warmupMs">,
  afterEach?: (server?: ServerInfo) => Promise<unknown>,
): Promise<ServerInfo | undefined> {
  let server: ServerInfo | undefined;
  let hasReplied = false;
  let isFast = false;
  for (let index = 0; index < count; index++) {
    try {
      const { calls, latencyMs } = await send(index);
      isFast ||= calls.length > 0 && latencyMs < FAST_REQUEST_MS;
      server = calls[0]?.server;
      hasReplied = true;
    } catch (error) {
      if (!(error instanceof ExpertError)) throw error;
      if (error.code === "server-unreachable" || error.option === "apiKey") throw error;
      if (isReply(error)) hasReplied = true;
      const isLastTry = error.code === "request-timeout" || index === count - 1;
      if (!hasReplied && isLastTry) throw error;
      // An llmkit server describes itself in a refusal too.
      if (error.cause instanceof ConnectError) server ??= parseInfo(error.cause.metadata.get(INFO_HEADER));
    }
    await afterEach?.(server);
  }
  if (isFast) await keepSending(send, count, warmupMs);
  return server;
}

/** It ends where the counted warm-up did, so that the timed requests find the caches as they would have. */
async function keepSending(
  send: (index: number) => Promise<Answer>,
  count: number,
  ms: number,
): Promise<void> {
  if (ms === 0) return;
  const until = performance.now() + ms;
  try {
    for (let index = count; performance.now() < until; index++) await send(index);
    for (let index = 0; index < count; index++) await send(index);
  } catch (error) {
    // The timed requests will meet the same failure, and report it.
    if (!(error instanceof ExpertError)) throw error;
  }
}
