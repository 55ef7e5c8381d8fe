import { randomInt } from "node:crypto";
import { type CheckedOptions, checkOptions, type OptionsOf } from "@llmkit/core";
import { type CompareOptions, checkCompareOptions } from "@llmkit/results";
import { AbError } from "./error.js";
import { abOptions } from "./option-table.js";
import type { AbProgress } from "./types.js";

/**
 * `base` and `new` are shell commands or functions. In a command, `{pair}` stands for the pair's number. A command's
 * result is the first of these that it has: the file that it saves as `{output}`; the results of the llmkit
 * benchmarks that it runs, and the one that it prints; its wall time.
 */
export interface AbOptions extends OptionsOf<typeof abOptions>, Pick<CompareOptions, "labels"> {
  /** Where commands run. Default: the current folder. */
  cwd?: string;
  signal?: AbortSignal;
  /** Called after each pair that counts. */
  onProgress?(progress: AbProgress): void;
}

type OptionsOutsideTable = Omit<AbOptions, keyof typeof abOptions>;

export type AbSettings = OptionsOutsideTable & CheckedOptions<typeof abOptions> & { seed: number };

export function settingsOf(options: AbOptions): AbSettings {
  // This comes first, so that an option of the comparison is refused with a `ResultError` as it is elsewhere.
  checkCompareOptions(options);
  const checked = checkOptions(abOptions, options, AbError);
  if (isBlank(checked.base)) throw new AbError("invalid-option", "the base command is empty");
  if (isBlank(checked.new)) throw new AbError("invalid-option", "the new command is empty");
  const others: OptionsOutsideTable = options;
  return { ...others, ...checked, seed: checked.seed ?? randomInt(2 ** 31) };
}

function isBlank(command: unknown): boolean {
  return typeof command === "string" && command.trim() === "";
}
