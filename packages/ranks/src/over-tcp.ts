// Ranks connect to rank 0, and each message is a line of JSON.
import { once } from "node:events";
import { connect, createServer, isIP, type Socket } from "node:net";
import { codeOf, messageOf } from "@llmkit/core";
import { RankError } from "./error.js";
import { type Board, type Note, parseMessage, type Transport } from "./protocol.js";

const RETRY_MS = 100;
// A board that lists the most ranks there can be takes about 5 MB.
const LONGEST = { board: 2 ** 24, note: 2 ** 16 };

export function overTcp(host: string, port: number): Transport {
  const where = `${isIP(host) === 6 ? `[${host}]` : host}:${port}`;
  return {
    where,
    advice: "that must be rank 0's host, and every rank must reach it",

    async host(_runId, events) {
      const sockets = new Set<Socket>();
      let last = "";
      const server = createServer({ noDelay: true }, (socket) => {
        let token = "";
        sockets.add(socket);
        socket.write(last);
        readMessages<Note>(socket, LONGEST.note, (note) => {
          token = note.token;
          events.hear(note);
        });
        socket.on("close", () => {
          sockets.delete(socket);
          events.lose(token);
        });
      });
      // Many hosts resolve their own name to loopback, and a new pod's not at all, so a name binds every address.
      const address = isIP(host) || host === "localhost" ? host : undefined;
      await once(server.listen({ host: address, port, backlog: 4096 }), "listening").catch((error) => {
        const reasons: Record<string, string> = {
          EADDRINUSE: "the port is in use",
          EADDRNOTAVAIL: "that is not an address of its host",
        };
        const reason = reasons[codeOf(error) ?? ""] ?? messageOf(error);
        throw new RankError("cannot-meet", `rank 0 cannot listen on ${where}: ${reason}`, {
          option: "rendezvous",
        });
      });
      // A failed accept leaves that rank missing, which is reported.
      server.on("error", () => undefined);
      return {
        publish(board) {
          last = `${JSON.stringify(board)}\n`;
          for (const socket of sockets) socket.write(last);
        },
        async close() {
          server.close();
          for (const socket of sockets) socket.end().unref();
        },
      };
    },

    visit(events) {
      let socket: Socket;
      let retry: NodeJS.Timeout | undefined;
      let isClosed = false;
      const dial = (tries: number): void => {
        socket = connect({ host, port, noDelay: true });
        readMessages<Board>(socket, LONGEST.board, (board) => events.see(board));
        socket.on("close", () => {
          if (events.isJoined()) events.closed();
          else if (!isClosed) retry = setTimeout(dial, RETRY_MS * Math.min(10, 1 + tries / 10), tries + 1);
        });
      };
      dial(0);
      return {
        send: (note) => void socket.write(`${JSON.stringify(note)}\n`),
        async close() {
          isClosed = true;
          clearTimeout(retry);
          socket.destroy();
        },
      };
    },
  };
}

function readMessages<Message extends Note | Board>(
  socket: Socket,
  longest: number,
  onMessage: (message: Message) => void,
): void {
  let rest = "";
  // An error is followed by `close`.
  socket.on("error", () => undefined);
  socket.setEncoding("utf8").on("data", (text: string) => {
    const lines = (rest + text).split("\n");
    rest = lines.pop() ?? "";
    for (const message of lines.map(parseMessage<Message>)) {
      if (message) onMessage(message);
      else socket.destroy();
    }
    if (rest.length > longest) socket.destroy();
  });
}
