import { LlmkitError } from "@llmkit/core";

export type TensorErrorCode = keyof typeof TensorError.codes;

/** Every error that this package throws. Branch on `code`; messages may be reworded. */
export class TensorError extends LlmkitError<TensorErrorCode> {
  // A caller that reads a user's file throws its own error, which names the option to blame.
  static override readonly codes = {
    /** The bytes are truncated, corrupt or not this format. */
    malformed: "run",
    /** A valid file holds something other than a plain fp32, bf16 or fp16 tensor, or in an npz, plain numbers. */
    unsupported: "run",
    /** A file is missing or cannot be read. */
    unreadable: "run",
    /** A size limit is passed. */
    "too-large": "run",
    /** A tensor's data does not match its shape and dtype, or the dtype is unknown. */
    "invalid-argument": "run",
  } as const;

  override readonly name = "TensorError";
}

export function malformed(message: string): TensorError {
  return new TensorError("malformed", message);
}

export function unsupported(message: string): TensorError {
  return new TensorError("unsupported", message);
}

const MAX_QUOTED_LENGTH = 60;

/** Makes text from a payload short and printable, for an error message. */
export function quote(text: string): string {
  return JSON.stringify(text.length > MAX_QUOTED_LENGTH ? `${text.slice(0, MAX_QUOTED_LENGTH)}...` : text);
}
