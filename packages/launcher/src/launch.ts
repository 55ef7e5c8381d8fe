import { stat } from "node:fs/promises";
import { messageOf } from "@llmkit/core";
import { LauncherError } from "./error.js";
import { HealthCheck } from "./health.js";
import { type LaunchOptions, type LaunchSettings, resolveOptions } from "./options.js";
import { baseUrl, claimPort, isPortFree, reachableHost } from "./port.js";
import { ServerRun } from "./run.js";
import type { ServerExit } from "./stop.js";
import { pollUntil } from "./waiting.js";
import { ServerWatch } from "./watch.js";

/** How long a port may stay taken after our own server has died, before another process is blamed. */
const PORT_RELEASE_MS = 200;

export interface Server {
  /** Such as `http://127.0.0.1:30000`. */
  readonly baseUrl: string;
  readonly port: number;
  /** The id of the first process, and of the process group. */
  readonly pid: number;
  /** What was run, as `describeCommand` gives it. */
  readonly command: string;
  /**
   * Aborts with a `LauncherError` when the server exits unasked or logs a fatal line, and with the reason
   * of the `signal` option when that aborts. Pass it to requests, so that they fail with the cause.
   */
  readonly signal: AbortSignal;
  /** Ends every process and waits until the port and GPU memory are free. Later calls get the same result. */
  stop(options?: Pick<LaunchOptions, "stopTimeoutMs">): Promise<ServerExit>;
}

/** Starts a server and resolves once it is healthy. When it rejects, the server has been stopped. */
export async function launchServer(options: LaunchOptions): Promise<Server> {
  const given = resolveOptions(options);
  given.signal?.throwIfAborted();
  await checkMachine(given);
  const claim = await claimPort(given.host, given.port);
  const settings = { ...given, port: claim.port };
  const watch = new ServerWatch(settings.onLine);
  const run = await ServerRun.start(settings, watch, claim.release).catch((error) => {
    claim.release();
    throw error;
  });

  await waitUntilHealthy(settings, watch);
  if (!watch.signal.aborted) {
    run.markReady();
    return {
      baseUrl: baseUrl(settings.host, settings.port),
      port: settings.port,
      pid: run.pid,
      command: run.command,
      signal: watch.signal,
      stop: (options) => run.stop(options?.stopTimeoutMs),
    };
  }
  const { reason } = watch.signal;
  await run.stop().catch((cause) => {
    if (!(reason instanceof LauncherError)) return;
    const { code, message, option, lines } = reason;
    throw new LauncherError(code, `${message}; also, ${messageOf(cause)}`, { option, lines, cause });
  });
  throw await blamePort(reason, settings);
}

/** llama-server often exits before it has written that it could not bind, so the port itself is asked. */
async function blamePort(reason: unknown, { host, port }: LaunchSettings): Promise<unknown> {
  if (!(reason instanceof LauncherError) || reason.code !== "unknown") return reason;
  if (await pollUntil(() => isPortFree(host, port), PORT_RELEASE_MS)) return reason;
  const message = `another process took port ${port} during the start, and ${reason.message}`;
  return new LauncherError("port-in-use", message, { option: "port", lines: reason.lines });
}

async function checkMachine({ cwd }: LaunchSettings): Promise<void> {
  if (process.platform === "win32") {
    throw new LauncherError("unsupported-platform", "the launcher needs process groups; on Windows, use WSL");
  }
  if (!cwd) return;
  // A missing folder and a missing program both give ENOENT, so the program would be blamed for either.
  const stats = await stat(cwd).catch(() => undefined);
  if (!stats?.isDirectory()) throw LauncherError.invalidOption("cwd", `${cwd} is not a folder`);
}

/** Returns when the server is healthy or `watch.signal` has aborted. */
async function waitUntilHealthy(settings: LaunchSettings, watch: ServerWatch): Promise<void> {
  const { host, port, healthPath, startTimeoutMs } = settings;
  const health = new HealthCheck({ host: reachableHost(host), port, path: healthPath });
  const deadline = setTimeout(() => {
    // The query is left out, because it may hold a key.
    const check = `GET ${healthPath.split("?")[0]} on port ${port} ${health.outcome}`;
    watch.timedOut(`the server was not ready after ${startTimeoutMs / 1000} s: ${check}`);
  }, startTimeoutMs);
  await health.wait(watch.signal);
  // The front end can answer after its worker has died, and so can a stranger who took the port.
  await pollUntil(() => !watch.isVerdictPending, startTimeoutMs);
  clearTimeout(deadline);
}
