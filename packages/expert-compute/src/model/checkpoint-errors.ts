import { ExpertError } from "../error.js";

/** The checkpoint is damaged, incomplete, or does not match its config. */
export function badCheckpoint(message: string, cause?: unknown): ExpertError {
  return new ExpertError("bad-checkpoint", message, { cause, option: "weights" });
}

/** The checkpoint is sound, but holds experts that cannot be computed here. */
export function unsupportedCheckpoint(message: string): ExpertError {
  return new ExpertError("unsupported-model", message, { option: "weights" });
}
