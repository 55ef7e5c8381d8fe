import { ExpertError } from "@llmkit/expert-compute";
import { type DType, dtypes } from "@llmkit/tensor";

/** What each option is when left out. */
export const expertDefaults = {
  host: "localhost",
  port: 50051,
  batchSize: 32,
  hiddenSize: 4096,
  intermediateSize: 11008,
  dtype: "fp32" as DType,
  numRequests: 100,
  numThreads: 4,
  warmup: 5,
  repeat: 1,
  seed: 1,
  timeoutMs: 60_000,
  maxQueue: 1024,
  drainMs: 30_000,
};
Object.freeze(expertDefaults);

const ranges = {
  port: [0, 65_535],
  batchSize: [1, 2 ** 31 - 1],
  hiddenSize: [1, 2 ** 24],
  intermediateSize: [1, 2 ** 24],
  numRequests: [1, 1e9],
  numThreads: [1, 4096],
  computeThreads: [1, 1024],
  warmup: [1, 1e6],
  layer: [0, 2 ** 31 - 1],
  idx: [0, 2 ** 31 - 1],
  repeat: [1, 1000],
  seed: [0, Number.MAX_SAFE_INTEGER],
  timeoutMs: [1, 86_400_000],
  maxQueue: [1, 1e6],
  drainMs: [0, 86_400_000],
  metricsPort: [0, 65_535],
  numaNode: [0, 4095],
  numExperts: [1, 65_536],
  numLayers: [1, 10_000],
  topK: [1, 65_536],
  numWorkers: [1, 256],
} as const;

export function checkInteger(option: keyof typeof ranges, value: number): number {
  const [min, max] = ranges[option];
  if (Number.isInteger(value) && value >= min && value <= max) return value;
  throw invalidOption(option, `${option} must be a whole number from ${min} to ${max}, got ${value}`);
}

/** A whole-number option's value, or its default. */
export function integerOption<Name extends keyof typeof ranges & keyof typeof expertDefaults>(
  options: { [key in Name]?: number },
  name: Name,
): number {
  return checkInteger(name, options[name] ?? expertDefaults[name]);
}

export function checkChoice<Choice extends string>(
  option: string,
  value: string,
  choices: readonly Choice[],
): Choice {
  if (choices.includes(value as Choice)) return value as Choice;
  throw invalidOption(option, `${option} must be one of ${choices.join(", ")}, got ${JSON.stringify(value)}`);
}

export function checkDType(value: string): DType {
  return checkChoice("dtype", value, dtypes);
}

export function invalidOption(option: string, message: string): ExpertError {
  return new ExpertError("invalid-option", message, { option });
}
