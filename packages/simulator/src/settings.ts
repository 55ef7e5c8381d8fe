import { type CheckedOptions, checkOptions, isObject, withoutUndefined } from "@llmkit/core";
import { SimulatorError } from "./error.js";
import {
  batchingOptions,
  fixedTimingOptions,
  type SimulatorOptions,
  simulatorOptions,
} from "./option-table.js";

/** Checked options, with the defaults filled in. */
export type SimulatorSettings = CheckedOptions<typeof simulatorOptions>;

/** A full prefix cache of this many blocks takes about 256 MiB. */
const MAX_CACHE_BLOCKS = 2 ** 23;

export function settingsOf(options: SimulatorOptions): SimulatorSettings {
  if (!isObject(options)) throw SimulatorError.invalidOption("options", "must be an object");
  const givenNames = Object.keys(withoutUndefined(options));
  const unknown = givenNames.find((name) => !Object.hasOwn(simulatorOptions, name));
  if (unknown) throw SimulatorError.invalidOption(unknown, "is not an option of the simulator");

  const settings = checkOptions(simulatorOptions, options, SimulatorError);
  refuseOtherTiming(givenNames, settings.timing);
  if (!settings.prefixCache && settings.hostKvTokens > 0) {
    throw SimulatorError.invalidOption("hostKvTokens", "needs the prefix cache, which is off");
  }
  for (const tier of ["kvTokens", "hostKvTokens"] as const) {
    if (settings.prefixCache && settings[tier] / settings.blockSize > MAX_CACHE_BLOCKS) {
      const problem = `must be at most ${MAX_CACHE_BLOCKS} blocks; raise the block size`;
      throw SimulatorError.invalidOption(tier, problem);
    }
  }
  return settings;
}

/** An option of the other timing would be ignored, and the caller would calibrate against the wrong times. */
function refuseOtherTiming(givenNames: string[], timing: SimulatorSettings["timing"]): void {
  const otherTiming = timing === "fixed" ? "batching" : "fixed";
  const otherOptions = timing === "fixed" ? batchingOptions : fixedTimingOptions;
  const ignored = givenNames.find((name) => name in otherOptions);
  if (ignored) {
    throw SimulatorError.invalidOption(ignored, `applies to ${otherTiming} timing, but timing is ${timing}`);
  }
}
