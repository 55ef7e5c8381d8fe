// What a search over an engine's flags needs to know of them. A flag that the record does not list can be varied too.
import type { LimitKind } from "./settings.js";

export interface EngineTuning {
  flags: readonly TunableFlag[];
  /** The flag that turns a switch off, where leaving the switch out may not do so. */
  negate?(flag: string): string | undefined;
  /** Set where the server takes `ignore_eos` and does not obey it, so that a short reply is no fault of its flags. */
  alwaysStopsAtEos?: boolean;
}

export interface TunableFlag {
  /** The usual spelling comes first. A name without a dash is an environment variable. */
  spellings: readonly string[];
  /** The limit that a higher value raises. */
  raises?: LimitKind;
  /** Set where a higher value may cure a lack of memory, so that running out of it says nothing of higher values. */
  mayFreeMemory?: boolean;
  /** Set where `on` and `off` are values that the flag takes, so that it is no switch. */
  takesOnOff?: boolean;
  /** The values to try when the user names no flag. Only a flag that affects nothing but speed has them. */
  offers?(context: TuningContext): readonly (string | number | boolean)[];
}

export interface TuningContext {
  /** The CPUs that the server may use. */
  cpus: number;
  /** The most requests in flight, if the load has such a limit. */
  concurrency?: number;
}

const OPEN_LOOP_RUNNING_LIMITS = [64, 128, 256, 512];

/** A running limit above the load's concurrency would change nothing. */
export function runningLimits({ concurrency }: TuningContext): number[] {
  return concurrency === undefined ? OPEN_LOOP_RUNNING_LIMITS : sharesOf(concurrency, [0.25, 0.5, 0.75, 1]);
}

/** Half of the CPUs is usually one thread for each physical core. */
export function threadCounts({ cpus }: TuningContext): number[] {
  return sharesOf(cpus, [0.25, 0.5, 0.75, 1]);
}

function sharesOf(whole: number, shares: readonly number[]): number[] {
  return [...new Set(shares.map((share) => Math.ceil(share * whole)))];
}

/** `--no-mmap` for `--mmap`, and the other way round. */
export function oppositeFlag(flag: string): string {
  return flag.startsWith("--no-") ? flag.replace("--no-", "--") : flag.replace("--", "--no-");
}

/** Negates only these switches, each of which the engine also takes with `--no-`. */
export function negateAmong(switches: readonly string[]): (flag: string) => string | undefined {
  return (flag) => (switches.includes(flag.replace("--no-", "--")) ? oppositeFlag(flag) : undefined);
}
