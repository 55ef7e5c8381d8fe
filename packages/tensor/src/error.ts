/**
 * - `malformed`: the bytes are truncated, corrupt or not this format.
 * - `unsupported`: a valid file that holds something other than one plain fp32, bf16 or fp16 tensor, or
 *   in an npz, plain numbers.
 * - `too-large`: past a size limit.
 */
export type TensorErrorCode = "malformed" | "unsupported" | "too-large" | "invalid-argument";

/** Every error this package throws. Branch on `code`; messages may be reworded. */
export class TensorError extends Error {
  override readonly name = "TensorError";
  readonly code: TensorErrorCode;

  constructor(code: TensorErrorCode, message: string) {
    super(message);
    this.code = code;
  }
}

/** Text from a payload, made short and printable for an error message. */
export function quote(text: string): string {
  return JSON.stringify(text.length > 60 ? `${text.slice(0, 60)}...` : text);
}
