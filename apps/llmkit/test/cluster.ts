import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { onTestFinished } from "vitest";
import { startSimulator } from "../../../packages/simulator/dist/index.js";

export async function simulatorUrl(settings: Parameters<typeof startSimulator>[0]): Promise<string> {
  const simulator = await startSimulator(settings);
  onTestFinished(simulator.close);
  return simulator.url;
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}
