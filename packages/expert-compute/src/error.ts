import { LlmkitError } from "@llmkit/core";

export type ExpertErrorCode = keyof typeof ExpertError.codes;

/**
 * Every error that this package and `@llmkit/expert` throw, apart from an aborted signal's reason.
 * The two share one class, so that a caller catches a backend's error and a server's in the same way.
 */
export class ExpertError extends LlmkitError<ExpertErrorCode> {
  static override readonly codes = {
    "invalid-option": "usage",
    "bad-model": "usage",
    "bad-checkpoint": "usage",
    "unsupported-model": "usage",
    "backend-unavailable": "usage",
    "device-unavailable": "usage",
    "insufficient-memory": "usage",
    /** A tensor or a routing is malformed. The commands make their own, so this is never a flag's fault. */
    "invalid-input": "run",
    "backend-failed": "run",

    // Only the server, client and benchmark of `@llmkit/expert` throw these.
    "port-in-use": "run",
    "cannot-listen": "run",
    "server-unreachable": "run",
    "server-lost": "run",
    "connection-failed": "run",
    "request-failed": "run",
    "request-timeout": "run",
    "bad-reply": "run",
  } as const;

  override readonly name = "ExpertError";
}
