// The process behind `spawnSimulator`. It ends by running out of work once its channel is closed.
import { SimulatorError, type SimulatorErrorCode } from "./error.js";
import type { SimulatorOptions } from "./options.js";
import { startSimulator } from "./start.js";

export type ChildMessage =
  { url: string; port: number } | { code: SimulatorErrorCode; message: string; option?: string };

function tell(message: ChildMessage): Promise<unknown> {
  return new Promise((done) => process.send?.(message, done));
}

async function serve(options: SimulatorOptions): Promise<void> {
  // The kernel closes the channel when the parent dies, even by SIGKILL.
  const stopped = new Promise((stop) =>
    process.on("message", stop).on("disconnect", stop).on("SIGTERM", stop),
  );
  try {
    const { url, port, close } = await startSimulator(options);
    await tell({ url, port });
    await stopped;
    await close();
  } catch (error) {
    if (!(error instanceof SimulatorError)) throw error;
    await tell({ code: error.code, message: error.message, option: error.option });
  }
  if (process.connected) process.disconnect();
}

process.on("SIGINT", () => undefined).once("message", serve);
