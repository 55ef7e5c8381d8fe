// The life of one trial's server, which both tuners share.
import { LauncherError, type LaunchOptions, launchServer, type Server } from "@llmkit/launcher";
import { TunerError } from "../error.js";

/** A server that has failed has no requests to finish, so it gets SIGKILL this soon after SIGTERM. */
const FAILED_GRACE_MS = 500;

/**
 * Starts a server, passes it to `use`, and ends all its processes. Gives what went wrong, or undefined if nothing did.
 * Throws only if `runSignal` has stopped the whole run, or no log can be written.
 */
export async function withServer(
  options: LaunchOptions,
  runSignal: AbortSignal | undefined,
  use: (server: Server) => Promise<void>,
): Promise<unknown> {
  let server: Server | undefined;
  let failure: unknown;
  try {
    server = await launchServer(options);
    await use(server);
  } catch (error) {
    failure = error;
  }

  const cause = server ? await stopAndFindCause(server, failure) : failure;
  runSignal?.throwIfAborted();
  if (cause instanceof LauncherError && ["log-unwritable", "unsupported-platform"].includes(cause.code)) {
    throw new TunerError("unwritable", cause.message, { option: "workDir", cause });
  }
  return cause;
}

/** Gives what went wrong, if anything did. Why a server died is known only once it has been stopped. */
async function stopAndFindCause(server: Server, probeFailure: unknown): Promise<unknown> {
  try {
    await server.stop(probeFailure === undefined ? {} : { stopTimeoutMs: FAILED_GRACE_MS });
  } catch (notReleased) {
    return notReleased;
  }
  return server.signal.aborted ? server.signal.reason : probeFailure;
}
