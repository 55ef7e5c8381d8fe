import { once } from "node:events";
import { type AddressInfo, createServer, isIPv6, type Server, type Socket } from "node:net";
import { codeOf, messageOf } from "@llmkit/core";
import { ExpertError } from "@llmkit/expert-compute";

export interface Listener {
  port: number;
  /** Also ends the open connections. */
  close(): Promise<void>;
}

export function formatAddress(host: string, port: number): string {
  return isIPv6(host) ? `[${host}]:${port}` : `${host}:${port}`;
}

/**
 * Opens a TCP port. `localhost` binds both 127.0.0.1 and ::1, because clients differ in which they try, and none
 * of them must reach another program. `portOption` is the option that an error blames.
 */
export async function listen(
  host: string,
  port: number,
  accept: (socket: Socket) => void,
  portOption = "port",
): Promise<Listener> {
  const servers: Server[] = [];
  const sockets = new Set<Socket>();

  async function bind(address: string, wantedPort: number): Promise<number> {
    const server = createServer({ noDelay: true }, (socket) => {
      sockets.add(socket);
      socket.on("close", () => sockets.delete(socket));
      accept(socket);
    });
    await once(server.listen(wantedPort, address), "listening");
    // A failed accept, as when descriptors run out, loses one connection and must not end the server.
    server.on("error", () => undefined);
    servers.push(server);
    return (server.address() as AddressInfo).port;
  }

  async function close(): Promise<void> {
    const closed = servers.splice(0).map((server) => new Promise((done) => server.close(done)));
    for (const socket of sockets) socket.destroy();
    await Promise.all(closed);
  }

  try {
    const boundPort = await bind(host === "localhost" ? "127.0.0.1" : host, port);
    if (host === "localhost") {
      await bind("::1", boundPort).catch((error) => {
        // Any other error means that this machine has no IPv6.
        if (codeOf(error) === "EADDRINUSE") throw error;
      });
    }
    return { port: boundPort, close };
  } catch (cause) {
    await close();
    if (codeOf(cause) !== "EADDRINUSE") {
      const option = codeOf(cause) === "EACCES" ? portOption : "host";
      const message = `cannot listen on ${formatAddress(host, port)}: ${messageOf(cause)}`;
      throw new ExpertError("cannot-listen", message, { cause, option });
    }
    // The port that the system picked as free for IPv4 may be taken for IPv6, and then another is picked.
    const isTakenForIpv6 = host === "localhost" && (cause as { address?: string }).address === "::1";
    if (port === 0 && isTakenForIpv6) return listen(host, 0, accept, portOption);
    const message = `port ${port} is already in use on ${host}; stop what listens there or pick another port`;
    throw new ExpertError("port-in-use", message, { cause, option: portOption });
  }
}
