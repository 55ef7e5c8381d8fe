// The process behind `spawnSimulator`. It ends by running out of work once its channel is closed.
import { type ErrorData, errorData } from "@llmkit/core";
import { SimulatorError } from "./error.js";
import type { SimulatorOptions } from "./option-table.js";
import { startSimulator } from "./start.js";

export type ChildMessage = { url: string; port: number } | ErrorData;

function tellParent(message: ChildMessage): Promise<unknown> {
  return new Promise((done) => process.send?.(message, done));
}

async function serve(options: SimulatorOptions): Promise<void> {
  const stopped = new Promise((stop) => {
    process.on("message", stop);
    process.on("SIGTERM", stop);
    // The kernel closes the channel when the parent dies, even by SIGKILL.
    process.on("disconnect", stop);
  });
  try {
    const { url, port, close } = await startSimulator(options);
    await tellParent({ url, port });
    await stopped;
    await close();
  } catch (error) {
    if (!(error instanceof SimulatorError)) throw error;
    await tellParent(errorData(error));
  }
  if (process.connected) process.disconnect();
}

// After Ctrl-C the parent still needs the server while it winds down.
process.on("SIGINT", () => undefined);
process.once("message", serve);
