import { setTimeout } from "node:timers/promises";
import { percentile } from "@llmkit/stats";

// Lets the last contender's thread pool stop spinning before the next one starts.
const SETTLE_MS = 300;

export type Contenders<Value = number> = Record<string, () => Promise<Value>>;

/** Measures each contender once a round, rotating who goes first, so that drift hits all alike. */
export async function interleave<Value>(
  rounds: number,
  contenders: Contenders<Value>,
  settleMs: number = SETTLE_MS,
): Promise<Record<string, Value[]>> {
  const names = Object.keys(contenders);
  const samples = Object.fromEntries(names.map((name): [string, Value[]] => [name, []]));
  for (let round = 0; round < rounds; round++) {
    for (let turn = 0; turn < names.length; turn++) {
      const name = names[(round + turn) % names.length];
      await setTimeout(settleMs);
      samples[name].push(await contenders[name]());
    }
  }
  return samples;
}

export const median = (values: number[]): number => percentile(values, 50);

/** The ratio of two contenders' figures in each round. */
export function ratios(numerators: number[], denominators: number[]): number[] {
  return numerators.map((value, round) => value / denominators[round]);
}

/** One line of the report. It is met when the median of `ratios` reaches `target`. */
export interface Comparison {
  name: string;
  /** The medians behind the ratio. */
  figures: string;
  ratios: number[];
  /** Absent for a figure that is only reported. */
  target?: number;
}
