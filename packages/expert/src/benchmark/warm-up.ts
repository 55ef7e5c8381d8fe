import { ConnectError } from "@connectrpc/connect";
import type { ExpertClient } from "../client/client.js";
import { ExpertError } from "../error.js";
import { invalidOption } from "../options.js";
import { INFO_HEADER, parseInfo, type ServerInfo } from "../rpc/metadata.js";
import type { Batch } from "./workload.js";

/**
 * Sends the untimed requests, and returns what the server said of itself. `prepare` runs as soon as that is known.
 * A failed request is no reason to stop, unless it shows that nothing is there to measure.
 */
export async function warmUp(
  client: ExpertClient,
  batches: readonly Batch[],
  count: number,
  prepare: (server?: ServerInfo) => Promise<unknown>,
  signal?: AbortSignal,
): Promise<ServerInfo | undefined> {
  let server: ServerInfo | undefined;
  let heard = false;
  for (let sent = 0; sent < count; sent++) {
    const { input } = batches[sent % batches.length];
    try {
      server = (await client.forward(input, { warmup: true, signal })).server;
      heard = true;
    } catch (error) {
      if (!(error instanceof ExpertError) || error.code === "server-unreachable") throw error;
      heard ||= error.code === "request-failed" || error.code === "bad-reply";
      if (!heard && (error.code === "request-timeout" || sent === count - 1)) throw error;
      if (error.cause instanceof ConnectError) server ??= parseInfo(error.cause.metadata.get(INFO_HEADER));
    }
    if (server && server.hiddenSize !== input.shape[1]) {
      throw invalidOption(
        "hiddenSize",
        `hiddenSize must be the server's, ${server.hiddenSize}, got ${input.shape[1]}`,
      );
    }
    await prepare(server);
  }
  return server;
}
