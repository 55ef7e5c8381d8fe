import { once } from "node:events";
import { createServer, request } from "node:http";
import { buffer } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import { onTestFinished } from "vitest";

interface GatewayOptions {
  /** Lets generation requests through one at a time, each this long after the last, as a slow prefill does. */
  admitMs?: number;
  /** Holds each reply until it is whole. */
  buffers?: boolean;
  /** Does not pass on the count of cached tokens, in a reply or in a metric. */
  hidesCache?: boolean;
}

/** A proxy in front of a server. Gives its URL. */
export async function gatewayTo(
  url: string,
  { admitMs = 0, buffers = false, hidesCache = false }: GatewayOptions,
): Promise<string> {
  let admitted = Promise.resolve();
  const gateway = createServer(async (incoming, outgoing) => {
    const body = await buffer(incoming);
    if (/generate|completions/.test(String(incoming.url))) {
      admitted = admitted.then(() => (outgoing.destroyed ? undefined : setTimeout(admitMs)));
      await admitted;
    }
    if (hidesCache && incoming.url === "/metrics") return outgoing.writeHead(404).end();
    const forwarded = request(url + incoming.url, { method: incoming.method, headers: incoming.headers });
    forwarded.on("error", () => outgoing.destroy());
    forwarded.on("response", async (reply) => {
      outgoing.writeHead(Number(reply.statusCode), reply.headers);
      if (buffers) return outgoing.end(await buffer(reply).catch(() => ""));
      // The new name is as long as the old, so that a stated length stays right.
      const rename = (text: string): string =>
        hidesCache ? text.replaceAll("cached_tokens", "hidden_tokens") : text;
      reply.setEncoding("utf8").on("data", (text) => outgoing.write(rename(text)));
      reply.on("close", () => outgoing.end());
    });
    forwarded.end(body);
  });
  await once(gateway.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    gateway.closeAllConnections();
    gateway.close();
  });
  return `http://127.0.0.1:${(gateway.address() as { port: number }).port}`;
}
