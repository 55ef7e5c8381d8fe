// The user's choice among a model's layers or experts.
import { formatRanges } from "@llmkit/core";
import { ExpertError } from "../error.js";

/** A server sends its layers and its experts in one header, which gRPC clients limit to 8 KiB. */
const MAX_RANGES_LENGTH = 3000;

/** The numbers from 0 up to `count`. */
export function countUp(count: number): number[] {
  return Array.from({ length: count }, (_, index) => index);
}

/** Returns the chosen layers or experts, sorted and without repeats. Throws unless each of them is among `all`. */
export function checkChosen(
  option: "layers" | "experts",
  chosen: readonly number[],
  all: readonly number[],
): number[] {
  const sorted = [...new Set(chosen)].sort((a, b) => a - b);
  if (formatRanges(sorted).length > MAX_RANGES_LENGTH) {
    throw ExpertError.invalidOption(option, "is too scattered; use longer ranges");
  }
  const known = new Set(all);
  const unknown = sorted.filter((each) => !known.has(each));
  if (sorted.length > 0 && unknown.length === 0) return sorted;

  const what = option === "layers" ? "MoE layers" : "experts";
  const got = formatRanges(unknown) || "none";
  throw ExpertError.invalidOption(option, `must be among the ${what} ${formatRanges(all)}, got ${got}`);
}
