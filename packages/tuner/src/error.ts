import { LlmkitError } from "@llmkit/core";

export type TunerErrorCode = keyof typeof TunerError.codes;

/** What is thrown before the first launch. Later failures are in the result's `error`. Branch on `code`. */
export class TunerError extends LlmkitError<TunerErrorCode> {
  static override readonly codes = {
    "invalid-option": "usage",
    /** The model cannot be read. */
    "bad-model": "usage",
    /** The model has no experts to place. */
    "dense-model": "usage",
    "engine-missing": "usage",
    unwritable: "usage",
    /** Another run is using the same folder of trials. */
    busy: "usage",
    /** The saved trials cannot be read. */
    "bad-state": "usage",
  } as const;

  override readonly name = "TunerError";
}
