import { createServer } from "node:http2";
import type { AddressInfo } from "node:net";
import type { HandlerContext } from "@connectrpc/connect";
import { connectNodeAdapter } from "@connectrpc/connect-node";
import { ExpertComputation } from "@llmkit/proto";
import { decodeTorch, encodeTorch, type Tensor } from "@llmkit/tensor";
import { onTestFinished } from "vitest";

type Answer = (input: Tensor, count: number, context: HandlerContext) => Tensor | Promise<Tensor>;

/** A plain connect-node server of protocol v0, for one test. `count` starts at 1 and includes warm-ups. */
export async function fakeServer(answer: Answer): Promise<{ port: number; kill(): void }> {
  let count = 0;
  const server = createServer(
    connectNodeAdapter({
      routes: (router) =>
        router.service(ExpertComputation, {
          forward: async ({ tensor }, context) => ({
            outputTensor: encodeTorch(await answer(decodeTorch(tensor), ++count, context)),
          }),
        }),
    }),
  );
  const sockets: { destroy(): void }[] = [];
  server.on("connection", (socket) => sockets.push(socket));
  await new Promise<void>((done) => server.listen(0, "127.0.0.1", done));
  const kill = (): void => {
    server.close();
    for (const socket of sockets) socket.destroy();
  };
  onTestFinished(kill);
  return { port: (server.address() as AddressInfo).port, kill };
}
