import { onTestFinished } from "vitest";
import { createExpertClient, startExpertServer } from "../src/index.js";

export * from "../../expert-compute/test/layers.js";

/** A server and a client of it, for one test. */
export async function startPair(options, clientOptions = {}) {
  const server = await startExpertServer({ port: 0, ...options });
  const client = createExpertClient({ port: server.port, ...clientOptions });
  onTestFinished(() => {
    client.close();
    return server.close();
  });
  return { server, client };
}
