import { LauncherError } from "./error.js";
import type { GpuMemoryCheck } from "./gpu-memory.js";
import type { LaunchSettings } from "./options.js";
import { isPortFree } from "./port.js";
import type { ServerProcess } from "./process/start.js";
import { pollUntil, within } from "./waiting.js";

/** How long the supervisor may take to report the exit of a process that is gone. */
const EXIT_REPORT_MS = 2000;

export interface ServerExit {
  /** The first process's exit code, or null if a signal ended it. */
  exitCode: number | null;
  signal: NodeJS.Signals | null;
  /** Some process outlasted SIGTERM and got SIGKILL. */
  forced: boolean;
}

export interface ServerToStop {
  child: ServerProcess;
  settings: LaunchSettings;
  isGpuMemoryFree: GpuMemoryCheck;
  /** False if the port may be somebody else's. */
  ownsPort: boolean;
}

/** Ends every process of a server, and waits for what they held. */
export async function stopServer(server: ServerToStop, graceMs: number): Promise<ServerExit> {
  const { child, isGpuMemoryFree, ownsPort } = server;
  const { host, port, releaseTimeoutMs } = server.settings;
  const { forced, survivors } = await child.tree.end(graceMs, releaseTimeoutMs);
  const exit = await within(child.exited, EXIT_REPORT_MS);
  await child.dismiss();
  if (survivors.length > 0) throw notReleased(`process ${survivors.join(", ")} outlasted SIGKILL`);

  const [portFree, gpuFree] = await Promise.all([
    !ownsPort || pollUntil(() => isPortFree(host, port), releaseTimeoutMs),
    pollUntil(() => isGpuMemoryFree(child.tree.pids), releaseTimeoutMs),
  ]);
  const waited = `${releaseTimeoutMs / 1000} s after the server ended`;
  if (!portFree) throw notReleased(`port ${port} is still in use ${waited}`);
  if (!gpuFree) throw notReleased(`more GPU memory is in use than before the start, ${waited}`);
  return { exitCode: null, signal: null, ...exit, forced };
}

function notReleased(message: string): LauncherError {
  return new LauncherError("not-released", message, { option: "releaseTimeoutMs" });
}
