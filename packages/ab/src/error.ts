import { LlmkitError } from "@llmkit/core";

export type AbErrorCode = keyof typeof AbError.codes;

/** Branch on `code`; messages may be reworded. Results that cannot be compared throw a `ResultError`. */
export class AbError extends LlmkitError<AbErrorCode> {
  static override readonly codes = {
    /** `option` names the option that is wrong. */
    "invalid-option": "usage",
    /** The shell cannot find or start a command. */
    "not-runnable": "usage",
    /** A command failed or ran out of time, and gave no result. */
    "command-failed": "run",
    /** What a command gave cannot be read, or only some of the runs gave a result. */
    "bad-result": "usage",
  } as const;

  override readonly name = "AbError";
}
