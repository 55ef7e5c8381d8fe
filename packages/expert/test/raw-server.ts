import { connect } from "node:http2";
import { onTestFinished } from "vitest";
import { randomInput } from "../../expert-compute/test/backend-suite.js";
import { createExpertClient, startExpertServer } from "../src/index.js";

export const shape = { hiddenSize: 16, intermediateSize: 24 };
export const input = randomInput("fp32", [2, 16]);

export async function start(options) {
  const server = await startExpertServer({ ...shape, port: 0, ...options });
  const client = createExpertClient({ port: server.port });
  const session = connect(`http://localhost:${server.port}`).on("error", () => {});
  onTestFinished(() => {
    session.destroy();
    client.close();
    return server.close();
  });
  const open = (headers) =>
    session.request({
      ":method": "POST",
      ":path": "/ek.ExpertComputation/Forward",
      "content-type": "application/grpc",
      ...headers,
    });
  return { server, client, open };
}
