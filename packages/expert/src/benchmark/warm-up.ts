import { ConnectError } from "@connectrpc/connect";
import { ExpertError } from "@llmkit/expert-compute";
import type { Answer } from "../client/spread.js";
import { INFO_HEADER, parseInfo, type ServerInfo } from "../rpc/metadata.js";
import { isReply } from "./closed-loop.js";

/**
 * Sends the untimed requests, and returns what the server said of itself. `afterEach` gets that after each request.
 * A failed request is no reason to stop, unless it shows that nothing is there to measure.
 */
export async function warmUp(
  send: (index: number) => Promise<Answer>,
  count: number,
  afterEach?: (server?: ServerInfo) => Promise<unknown>,
): Promise<ServerInfo | undefined> {
  let server: ServerInfo | undefined;
  let hasReplied = false;
  for (let index = 0; index < count; index++) {
    try {
      const { calls } = await send(index);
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
  return server;
}
