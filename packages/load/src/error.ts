import { LlmkitError } from "@llmkit/core";

export type LoadErrorCode = keyof typeof LoadError.codes;

/** Every error that this package throws, apart from an aborted signal's reason. Branch on `code`. */
export class LoadError extends LlmkitError<LoadErrorCode> {
  static override readonly codes = {
    "invalid-option": "usage",
    "bad-dataset": "usage",
    "tokenizer-unavailable": "usage",
    "server-unreachable": "run",
    /** The server stopped taking connections in the middle of a run. */
    "server-lost": "run",
    /** The server refused the first request, or one that is not timed. */
    "probe-failed": "run",
    "flush-failed": "run",
    /** Buffered replies hide whether a search's TPOT limit holds. */
    buffered: "run",
    "worker-failed": "run",
  } as const;

  override readonly name = "LoadError";
}
