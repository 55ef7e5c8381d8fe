import { type Listener, listen } from "./http/listen.js";
import { handleRequest } from "./http/router.js";
import { checkMemory } from "./memory.js";
import type { SimulatorStats } from "./metrics.js";
import type { SimulatorOptions } from "./option-table.js";
import { RequestLog } from "./request-log.js";
import { settingsOf } from "./settings.js";
import { createState } from "./state.js";
import { SystemClock } from "./system-clock.js";

export interface Simulator {
  /** With no path and no final slash. */
  url: string;
  port: number;
  stats(): SimulatorStats;
  /** Cuts the open streams and flushes the log. */
  close(): Promise<void>;
}

/** Serves from this process. To time a client, use `spawnSimulator`, which has an event loop of its own. */
export async function startSimulator(options: SimulatorOptions = {}): Promise<Simulator> {
  const settings = settingsOf(options);
  checkMemory(settings);
  const log = settings.logFile === undefined ? undefined : await RequestLog.open(settings.logFile);
  const clock = new SystemClock();
  const state = createState(settings, clock, log);
  let listener: Listener;
  try {
    listener = await listen(settings, (request, response) => handleRequest(state, request, response));
  } catch (error) {
    await log?.close();
    throw error;
  }
  await log?.clear();

  const close = async (): Promise<void> => {
    clock.stop();
    for (const reply of state.replies) reply.abort();
    await listener.close();
    await log?.close();
  };
  let closed: Promise<void> | undefined;
  return {
    url: listener.url,
    port: listener.port,
    stats: () => ({ ...state.metrics.stats }),
    close: () => (closed ??= close()),
  };
}
