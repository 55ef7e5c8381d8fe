import type { Engine } from "@llmkit/engines";
import { LoadError } from "../error.js";
import { control, controlProblem, isSuccess } from "./control.js";
import type { ServerTarget } from "./target.js";

const FLUSH_TIMEOUT_MS = 60_000;

/** Empties the prefix cache, or throws: a run that only seems flushed gives wrong numbers. */
export async function flushCache(
  target: ServerTarget,
  engine: Engine | undefined,
  signal?: AbortSignal,
): Promise<void> {
  if (!engine?.flushCache) {
    // An engine that cannot flush may have a switch for its cache instead, which then goes with every request.
    if (engine?.noCacheFields) return;
    throw flushError(
      engine
        ? `${engine.name} has no way to empty its prefix cache`
        : "cannot empty the prefix cache of a server whose engine is unknown; name the engine as the backend",
    );
  }
  const { path, hint } = engine.flushCache;
  const reply = await control(target, path, { body: {}, timeoutMs: FLUSH_TIMEOUT_MS, signal });
  signal?.throwIfAborted();
  // A server may answer 200 even when it refuses, as vLLM does.
  if (isSuccess(reply) && reply.json?.success !== false) return;
  const problem = `POST ${path} failed: ${controlProblem(target, reply)}`;
  throw flushError(hint ? `${problem}; ${hint}` : problem);
}

function flushError(message: string): LoadError {
  return new LoadError("flush-failed", message, { option: "flushCache" });
}
