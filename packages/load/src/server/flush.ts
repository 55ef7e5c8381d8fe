import { LoadError } from "../error.js";
import { control, controlProblem } from "./control.js";
import type { Engine } from "./discover.js";
import type { Target } from "./target.js";

/** Empties the prefix cache, or throws: a run that only seems flushed gives wrong numbers. */
export async function flushCache(
  target: Target,
  engine: Engine | undefined,
  signal?: AbortSignal,
): Promise<void> {
  const path = engine === "vllm" ? "/reset_prefix_cache" : "/flush_cache?timeout=30";
  const reply = await control(target, path, { body: {}, timeoutMs: 60_000, signal }).catch(
    (error: Error) => error,
  );
  signal?.throwIfAborted();
  // vLLM answers 200 even when it refuses.
  if (!(reply instanceof Error) && reply.status === 200 && reply.json?.success !== false) return;
  const hint = engine === "vllm" ? "; vLLM needs VLLM_SERVER_DEV_MODE=1 and no running request" : "";
  throw new LoadError("flush-failed", `POST ${path} failed: ${controlProblem(target, reply)}${hint}`, {
    option: "flushCache",
  });
}
