// A weight format says how an expert's matrices are stored. It is a type of its own, apart from the `DType` of
// the activations that go in and out, although today's formats all have the name of a dtype.
// Code that depends on the format switches over it and ends in `unknownFormat`, so a new format does not compile
// until each such place handles it. The option table imports this file, so it may import only types.
import type { DType } from "@llmkit/tensor";

export const weightFormats = ["fp32", "bf16", "fp16"] as const;
export type WeightFormat = (typeof weightFormats)[number];

/** The dtype of the activations that a server or a benchmark pairs with weights of this format. */
export function activationDtypeOf(format: WeightFormat): DType {
  switch (format) {
    case "fp32":
      return "fp32";
    case "bf16":
      return "bf16";
    case "fp16":
      return "fp16";
    default:
      return unknownFormat(format);
  }
}

/** Ends a switch over the formats. A caller's format is checked earlier, so reaching this is a bug. */
export function unknownFormat(format: never): never {
  throw new TypeError(`unknown weight format ${JSON.stringify(format)}`);
}
