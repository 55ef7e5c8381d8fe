import type { HubErrorCode } from "@llmkit/hub";

/**
 * - `missing-key`: the config lacks a key that its layout needs.
 * - `unsupported-layout`: a key changes the KV cache or the experts in a way that is not modelled.
 * - `unsupported-quantization`: the size of the weights is needed, and their format is not known.
 * - `invalid-config`: the file is not a JSON object, or a value is impossible.
 * - `unreadable`: the file exists and cannot be read.
 * - The rest are those of `@llmkit/hub`; `invalid-argument` also covers this package's options.
 */
export type ModelErrorCode =
  | "missing-key"
  | "unsupported-layout"
  | "unsupported-quantization"
  | "invalid-config"
  | "unreadable"
  | HubErrorCode;

/** Every error this package throws, apart from an aborted signal's reason. Branch on `code`. */
export class ModelError extends Error {
  override readonly name = "ModelError";
  readonly code: ModelErrorCode;

  constructor(code: ModelErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}
