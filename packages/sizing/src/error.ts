import { LlmkitError } from "@llmkit/core";

export type SizingErrorCode = keyof typeof SizingError.codes;

/** Every error this package throws, apart from an aborted signal's reason. Branch on `code`. */
export class SizingError extends LlmkitError<SizingErrorCode> {
  static override readonly codes = {
    "invalid-option": "usage",
    "bad-model": "usage",
    "bad-trace": "usage",
    "bad-calibration": "usage",
    // A storage result does not say how fast the disk is, or the path cannot be measured.
    "bad-storage": "usage",
    // The disk failed while it was measured, or gave back a corrupt page.
    "storage-failed": "run",
    // The weights, or one request's KV cache, need more memory than the GPUs have.
    "does-not-fit": "usage",
    // The hub could not be reached, or its cache could not be written.
    unavailable: "run",
  } as const;

  override readonly name = "SizingError";
}
