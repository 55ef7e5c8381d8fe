// The entry point of the measuring process, the only one that touches the mount. supervise.ts says why it is separate.
import { errorData } from "@llmkit/core";
import type { Terms } from "@llmkit/ranks";
import { timeoutFor } from "../client/io-options.js";
import { toStorageError } from "../system-errors.js";
import { measure } from "./measure.js";
import type { ChildMessage, FinalMessage, ParentMessage, TaskMessage } from "./messages.js";
import { describePlan, planRun } from "./plan.js";

const stop = new AbortController();
let passBarrier: (() => void) | undefined;

// Whichever process is killed first, this one stops in good order and removes its scratch files.
process.on("disconnect", () => stop.abort());
for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(name, () => stop.abort());
stop.signal.addEventListener("abort", () => passBarrier?.());

process.on("message", async (message: ParentMessage) => {
  if (message.type === "stop") {
    stop.abort();
  } else if (message.type === "pass-barrier") {
    passBarrier?.();
  } else {
    await send(await runTask(message).catch(describeFailure));
    process.exit();
  }
});

async function runTask({ type, settings }: TaskMessage): Promise<FinalMessage> {
  const plan = await planRun(settings, stop.signal);
  if (type === "plan") return { type: "done", value: describePlan(plan, settings) };
  const timeoutMs = timeoutFor(plan.target, settings.chosenTimeoutMs);
  const result = await measure(plan, { ...settings, timeoutMs }, stop.signal, {
    onProgress: (progress) => send({ type: "progress", progress }),
    onCase: (document) => send({ type: "case", document }),
    onScratch: (path) => send({ type: "scratch", path }),
    barrier,
  });
  return { type: "done", value: result };
}

function describeFailure(cause: unknown): FinalMessage {
  const error = toStorageError("run the benchmark", cause);
  return { type: "failed", error: errorData(error), stack: error.stack };
}

/** Only the parent talks to the other ranks, so it waits at the barrier for this process. An abort ends the wait. */
function barrier(terms: Terms): Promise<void> {
  return new Promise((resolve) => {
    passBarrier = resolve;
    if (stop.signal.aborted) resolve();
    else send({ type: "barrier", terms });
  });
}

/** Resolves once the message is sent, or cannot be because the parent is gone. */
function send(message: ChildMessage): Promise<unknown> {
  return new Promise((resolve) => process.send?.(message, undefined, {}, resolve));
}
