import { LlmkitError } from "@llmkit/core";
import { HubError } from "@llmkit/hub";

export type ModelErrorCode = keyof typeof ModelError.codes;

/** Every error that this package throws, apart from an aborted signal's reason. Branch on `code`. */
export class ModelError extends LlmkitError<ModelErrorCode> {
  static override readonly codes = {
    // The hub's errors keep their codes. Its `invalid-argument` also covers this package's options.
    ...HubError.codes,
    /** The config lacks a key that its layout needs. */
    "missing-key": "usage",
    /** A key changes the KV cache or the experts in a way that is not modelled. */
    "unsupported-layout": "usage",
    /** Routed experts are asked for, and the model is dense. */
    "no-experts": "usage",
    /** The size of the weights is needed, and their format is not known. */
    "unsupported-quantization": "usage",
    /** The file is not a JSON object, or a value in it is impossible. */
    "invalid-config": "usage",
    /** The file exists and cannot be read. */
    unreadable: "usage",
  } as const;

  override readonly name = "ModelError";
}
