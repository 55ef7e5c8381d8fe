import { ConnectError } from "@connectrpc/connect";
import { ExpertError } from "@llmkit/expert-compute";
import type { Answer } from "../client/spread.js";
import { INFO_HEADER, parseInfo, type ServerInfo } from "../rpc/metadata.js";

/**
 * Sends the untimed requests, and returns what the server said of itself. `prepare` runs as soon as that is known.
 * A failed request is no reason to stop, unless it shows that nothing is there to measure.
 */
export async function warmUp(
  send: (sent: number) => Promise<Answer>,
  count: number,
  prepare?: (server?: ServerInfo) => Promise<unknown>,
): Promise<ServerInfo | undefined> {
  let server: ServerInfo | undefined;
  let heard = false;
  for (let sent = 0; sent < count; sent++) {
    try {
      server = (await send(sent)).calls[0]?.server;
      heard = true;
    } catch (error) {
      if (!(error instanceof ExpertError) || error.code === "server-unreachable" || error.option === "apiKey")
        throw error;
      heard ||= error.code === "request-failed" || error.code === "bad-reply";
      if (!heard && (error.code === "request-timeout" || sent === count - 1)) throw error;
      if (error.cause instanceof ConnectError) server ??= parseInfo(error.cause.metadata.get(INFO_HEADER));
    }
    await prepare?.(server);
  }
  return server;
}
