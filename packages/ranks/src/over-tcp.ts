// Ranks connect to rank 0, and each message is a line of JSON.
import { once } from "node:events";
import { createConnection, createServer, isIP, type Socket } from "node:net";
import { codeOf, messageOf } from "@llmkit/core";
import { RankError } from "./error.js";
import { parseMessage, type RankState, type RunState, type Transport } from "./protocol.js";

// A rank that starts before rank 0 tries again, after a pause that grows with each try.
const FIRST_RETRY_MS = 100;
const RETRY_STEP_MS = 10;
const MAX_RETRY_MS = 1000;
/** A run's state takes about 5 MB when it lists the most ranks that there can be. */
const MAX_RUN_STATE_LENGTH = 2 ** 24;
const MAX_RANK_STATE_LENGTH = 2 ** 16;
/** Thousands of ranks may connect in the same moment. */
const LISTEN_BACKLOG = 4096;

const listenFailures: Record<string, string> = {
  EADDRINUSE: "the port is in use",
  EADDRNOTAVAIL: "that is not an address of its host",
};

export function overTcp(host: string, port: number): Transport {
  const where = `${isIP(host) === 6 ? `[${host}]` : host}:${port}`;
  return {
    where,
    advice: "that must be rank 0's host, and every rank must reach it",

    async listen(_runId, events) {
      const sockets = new Set<Socket>();
      let latestLine = "";
      const server = createServer({ noDelay: true }, (socket) => {
        let token = "";
        sockets.add(socket);
        socket.write(latestLine);
        readMessages<RankState>(socket, MAX_RANK_STATE_LENGTH, (state) => {
          token = state.token;
          events.onRankState(state);
        });
        socket.on("close", () => {
          sockets.delete(socket);
          events.onRankLost(token);
        });
      });
      // Many hosts resolve their own name to loopback, and a new pod's not at all, so a name binds every address.
      const address = isIP(host) || host === "localhost" ? host : undefined;
      await once(server.listen({ host: address, port, backlog: LISTEN_BACKLOG }), "listening").catch(
        (error) => {
          const reason = listenFailures[codeOf(error) ?? ""] ?? messageOf(error);
          throw new RankError("cannot-meet", `rank 0 cannot listen on ${where}: ${reason}`, {
            option: "rendezvous",
          });
        },
      );
      // A failed accept leaves that rank missing, which is reported.
      server.on("error", () => undefined);
      return {
        publish(state) {
          latestLine = `${JSON.stringify(state)}\n`;
          for (const socket of sockets) socket.write(latestLine);
        },
        async close() {
          server.close();
          for (const socket of sockets) socket.end().unref();
        },
      };
    },

    connect(events) {
      let socket: Socket;
      let retry: NodeJS.Timeout | undefined;
      let isClosed = false;
      const tryToConnect = (tries: number): void => {
        socket = createConnection({ host, port, noDelay: true });
        readMessages<RunState>(socket, MAX_RUN_STATE_LENGTH, (state) => events.onRunState(state));
        socket.on("close", () => {
          const retryMs = Math.min(MAX_RETRY_MS, FIRST_RETRY_MS + tries * RETRY_STEP_MS);
          if (events.isJoined()) events.onCoordinatorLost();
          else if (!isClosed) retry = setTimeout(tryToConnect, retryMs, tries + 1);
        });
      };
      tryToConnect(0);
      return {
        send(state) {
          socket.write(`${JSON.stringify(state)}\n`);
        },
        async close() {
          isClosed = true;
          clearTimeout(retry);
          socket.destroy();
        },
      };
    },
  };
}

/** Drops a connection that sends anything else than messages, or a line longer than `maxLength`. */
function readMessages<Message extends RankState | RunState>(
  socket: Socket,
  maxLength: number,
  onMessage: (message: Message) => void,
): void {
  let rest = "";
  // An error is followed by `close`, which is where the caller handles it.
  socket.on("error", () => undefined);
  socket.setEncoding("utf8").on("data", (text: string) => {
    const lines = (rest + text).split("\n");
    rest = lines.pop() ?? "";
    for (const message of lines.map(parseMessage<Message>)) {
      if (message) onMessage(message);
      else socket.destroy();
    }
    if (rest.length > maxLength) socket.destroy();
  });
}
