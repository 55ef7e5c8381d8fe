import { ExpertError } from "@llmkit/expert-compute";

/** An `invalid-option` error whose message does not start with the option's name. A command adds the flag after it. */
export function optionError(option: string, message: string): ExpertError {
  return new ExpertError("invalid-option", message, { option });
}
