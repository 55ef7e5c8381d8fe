// A pool of keep-alive sockets. It reads into one shared buffer and hands the bytes straight to the request that is
// using the socket, with no stream in between.
import { connect, isIP, type Socket } from "node:net";
import { connect as connectTls } from "node:tls";
import { now } from "../clock.js";

// Common servers close idle connections after 2 to 5 s. Retiring them well before means that no request meets
// a closing one, so none is ever sent twice.
const IDLE_MS = 1500;
const CONNECT_TIMEOUT_MS = 10_000;
/** How long to try one of a host's addresses. Node's 250 ms gives up on a server whose accept queue is briefly full. */
const ADDRESS_ATTEMPT_MS = 2000;
// A server that hangs up this soon after a reply does so after every reply, whatever its headers say.
const PROMPT_CLOSE_MS = 250;

// One buffer for every socket of the thread: each read is used up before the next.
const readBuffer = Buffer.allocUnsafeSlow(64 * 1024);

export interface Endpoint {
  host: string;
  port: number;
  tls: boolean;
  insecure: boolean;
}

export interface Reader {
  /** `bytes` has one character for each byte. */
  onBytes(bytes: string, readAt: number): void;
  onClose(error?: Error): void;
}

export interface Connection {
  socket: Socket;
  /** The request that is using the connection, if any. */
  reader?: Reader;
  idleSince: number;
  /** Whether it has carried a request. */
  used: boolean;
  /** How long it may stay idle, by the server's Keep-Alive header. */
  idleLimitMs: number;
  /** Runs while the end of a finished reply is awaited. */
  drainTimer?: NodeJS.Timeout;
}

/** Keep-alive connections, as many as are asked for: there is no limit to wait behind. */
export class Connections {
  readonly #endpoint: Endpoint;
  readonly #all = new Set<Connection>();
  readonly #idle = new Set<Connection>();
  /** Turns false once the server is seen to close connections unannounced. */
  reuse: boolean;

  constructor(endpoint: Endpoint, reuse: boolean) {
    this.#endpoint = endpoint;
    this.reuse = reuse;
  }

  takeIdle(): Connection | undefined {
    for (const connection of this.#idle) {
      this.#idle.delete(connection);
      const isFresh = now() - connection.idleSince < Math.min(IDLE_MS, connection.idleLimitMs);
      if (isFresh && !connection.socket.readableEnded) return connection;
      connection.socket.destroy();
    }
    return undefined;
  }

  open(): Promise<Connection> {
    const { host, port, tls, insecure } = this.#endpoint;
    return new Promise((resolve, reject) => {
      const callback = (length: number): boolean => {
        if (connection.reader) connection.reader.onBytes(readBuffer.toString("latin1", 0, length), now());
        else socket.destroy();
        return true;
      };
      const options = {
        host,
        port,
        autoSelectFamilyAttemptTimeout: ADDRESS_ATTEMPT_MS,
        onread: { buffer: readBuffer, callback },
      };
      // TLS allows no IP address as a server name.
      const servername = isIP(host) ? undefined : host;
      const socket = tls
        ? connectTls({ ...options, servername, rejectUnauthorized: !insecure })
        : connect(options);
      const connection: Connection = {
        socket,
        reader: undefined,
        idleSince: 0,
        used: false,
        idleLimitMs: IDLE_MS,
      };
      const timer = setTimeout(() => {
        socket.destroy(new Error(`no connection within ${CONNECT_TIMEOUT_MS / 1000} s`));
      }, CONNECT_TIMEOUT_MS);
      let error: Error | undefined;
      this.#all.add(connection);
      socket.setNoDelay(true);
      socket.once(tls ? "secureConnect" : "connect", () => {
        clearTimeout(timer);
        resolve(connection);
      });
      socket.on("error", (reason) => {
        error = reason;
      });
      socket.once("end", () => socket.destroy());
      socket.once("close", () => {
        clearTimeout(timer);
        this.#all.delete(connection);
        const wasIdle = this.#idle.delete(connection);
        if (wasIdle && connection.used && now() - connection.idleSince < PROMPT_CLOSE_MS) this.reuse = false;
        reject(error ?? new Error("the connection closed as it opened"));
        connection.reader?.onClose(error);
      });
    });
  }

  release(connection: Connection, reusable: boolean): void {
    clearTimeout(connection.drainTimer);
    connection.reader = undefined;
    connection.idleSince = now();
    if (reusable && (this.reuse || !connection.used)) this.#idle.add(connection);
    else connection.socket.destroy();
  }

  /** Closes the connection unless `reader` releases it soon. */
  closeIfStill(connection: Connection, reader: Reader): void {
    connection.drainTimer = setTimeout(() => {
      if (connection.reader === reader) this.release(connection, false);
    }, IDLE_MS);
  }

  /** Opens connections ahead of need. One that fails is opened again, and counted, by the request that needs it. */
  async openAhead(count: number): Promise<void> {
    const open = () => this.open().then((connection) => this.release(connection, true));
    await Promise.allSettled(Array.from({ length: count }, open));
  }

  closeAll(): void {
    this.#idle.clear();
    for (const connection of this.#all) {
      clearTimeout(connection.drainTimer);
      connection.reader = undefined;
      connection.socket.destroy();
    }
  }
}
