import { createServer } from "node:net";
import { onTestFinished } from "vitest";

export const small = {
  mode: "client",
  host: "127.0.0.1",
  hiddenSize: 8,
  intermediateSize: 8,
  batchSize: 2,
  numRequests: 200,
};

export async function listening(accept) {
  const sockets = [];
  const server = createServer((socket) => {
    sockets.push(socket.on("error", () => {}));
    accept(socket);
  });
  await new Promise((done) => server.listen(0, "127.0.0.1", done));
  const cut = () => sockets.map((socket) => socket.destroy());
  onTestFinished(() => void [server.close(), cut()]);
  return { port: server.address().port, cut };
}

export const speakHttp1 = (socket) =>
  socket.resume().end("HTTP/1.1 502 Bad Gateway\r\ncontent-length: 0\r\n\r\n");
