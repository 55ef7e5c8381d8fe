import { once } from "node:events";
import { type AddressInfo, createServer, isIPv6, type Server, type Socket } from "node:net";
import { codeOf, messageOf } from "@llmkit/core";
import { ExpertError } from "@llmkit/expert-compute";
import { invalidOption } from "../options.js";

export interface Listener {
  port: number;
  /** Also ends the open connections. */
  close(): Promise<void>;
}

/** A name or an address, without brackets. */
export function checkHost(host: string, option = "host"): string {
  const bare = String(host).replace(/^\[(.*)\]$/, "$1");
  if (isIPv6(bare) ? !bare.includes("%") : /^[\w.-]+$/.test(bare) && URL.canParse(`http://${bare}`))
    return bare;
  throw invalidOption(
    option,
    `host must be a name or an address, with no scheme or port, got ${JSON.stringify(host)}`,
  );
}

export function formatAddress(host: string, port: number): string {
  return `${isIPv6(host) ? `[${host}]` : host}:${port}`;
}

/** `localhost` takes both loopback addresses: clients differ in which they try, and one must not reach a stranger. */
export async function listen(
  host: string,
  port: number,
  accept: (socket: Socket) => void,
  portOption = "port",
): Promise<Listener> {
  const servers: Server[] = [];
  const sockets = new Set<Socket>();
  const bind = async (address: string, on: number): Promise<number> => {
    const server = createServer({ noDelay: true }, (socket) => {
      sockets.add(socket.on("close", () => sockets.delete(socket)));
      accept(socket);
    });
    await once(server.listen(on, address), "listening");
    // A failed accept, as when descriptors run out, loses one connection and must not end the server.
    servers.push(server.on("error", () => undefined));
    return (server.address() as AddressInfo).port;
  };
  const close = async (): Promise<void> => {
    const closed = servers.splice(0).map((server) => new Promise((done) => server.close(done)));
    for (const socket of sockets) socket.destroy();
    await Promise.all(closed);
  };

  try {
    const bound = await bind(host === "localhost" ? "127.0.0.1" : host, port);
    if (host === "localhost") {
      // Any other error means that this machine has no IPv6.
      await bind("::1", bound).catch((error) => (codeOf(error) === "EADDRINUSE" ? Promise.reject(error) : 0));
    }
    return { port: bound, close };
  } catch (cause) {
    await close();
    if (codeOf(cause) !== "EADDRINUSE") {
      const option = codeOf(cause) === "EACCES" ? portOption : "host";
      const message = `cannot listen on ${formatAddress(host, port)}: ${messageOf(cause)}`;
      throw new ExpertError("cannot-listen", message, { cause, option });
    }
    if (port === 0 && host === "localhost" && (cause as { address?: string }).address === "::1")
      return listen(host, 0, accept, portOption);
    const message = `port ${port} is already in use on ${host}; stop what listens there or pick another port`;
    throw new ExpertError("port-in-use", message, { cause, option: portOption });
  }
}
