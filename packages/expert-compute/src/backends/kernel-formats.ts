// Which weight formats each native kernel computes, whatever this CPU has.
import { ExpertError } from "../error.js";
import type { ExpertShape } from "../shape.js";
import { formatsInMix, isQuantized } from "../weight-format.js";
import type { KernelName } from "./names.js";

/** FP8 is widened to floats as it is read. Every other quantised format is multiplied as integers. */
const isInteger = (format: string): boolean => isQuantized(format) && format !== "fp8";

const runsFormat: Record<KernelName, (format: string) => boolean> = {
  "avx512-vnni": isInteger,
  "avx512-bf16": (format) => format === "bf16",
  avx512: (format) => !isInteger(format),
  avx2: () => true,
  "neon-dot": isInteger,
  neon: (format) => !isInteger(format),
  portable: () => true,
};

export function kernelRuns(kernel: KernelName, format: string): boolean {
  return runsFormat[kernel](format);
}

/** Lets a plan refuse what `Backend.load` would refuse only once the run has begun. */
export function checkKernelRuns(kernel: KernelName, { weightFormat, dtype }: ExpertShape): void {
  const format = formatsInMix(weightFormat ?? dtype).find((each) => !kernelRuns(kernel, each));
  if (format) throw ExpertError.invalidOption("kernel", `is ${kernel}, which cannot run ${format}`);
}
