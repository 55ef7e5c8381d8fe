// Expands the options that take lists into every combination of their values, and names each.
import { ExpertError, type WeightFormat } from "@llmkit/expert-compute";
import type { DType } from "@llmkit/tensor";
import { DEFAULT_THREADS } from "../option-table.js";
import type { BenchmarkSettings } from "./settings.js";

const MAX_CASES = 1000;

/** The swept options that decide the weights. One that was not given is left to the model. */
export interface ModelVariant {
  hiddenSize?: number;
  intermediateSize?: number;
  dtype?: DType;
  weightFormat?: WeightFormat;
}

/** The swept options that leave the weights as they are. */
export interface LoadPoint {
  /** Present only where the compute threads are swept. */
  computeThreads?: number;
  batchSize: number;
  numThreads: number;
}

type SweepPoint = ModelVariant & LoadPoint;
type Axes<Point> = { [Axis in keyof Point]: Point[Axis][] | undefined };

export interface Sweep {
  variants: ModelVariant[];
  loads: LoadPoint[];
  /** A name has the batch size and every other axis that varies. It gives the threads of all ranks together. */
  nameOf(variant: ModelVariant, load: LoadPoint): string;
}

/** How a case's name shows each axis, in the order of the name. */
const axisLabels: Record<keyof SweepPoint, string> = {
  batchSize: "batch",
  numThreads: "threads",
  dtype: "dtype",
  weightFormat: "format",
  hiddenSize: "hidden",
  intermediateSize: "intermediate",
  computeThreads: "compute-threads",
};

export function sweepOf(settings: BenchmarkSettings, isLayer: boolean): Sweep {
  const { hiddenSize, intermediateSize, dtype, weightFormat, batchSize } = settings;
  if (settings.isClient) refuseServerSweeps(settings);
  // The first axis varies slowest. New compute threads need a new server, so they come before the other loads.
  const variantAxes: Axes<ModelVariant> = { hiddenSize, intermediateSize, dtype, weightFormat };
  const loadAxes: Axes<LoadPoint> = {
    computeThreads: settings.computeThreadSweep,
    batchSize,
    numThreads: settings.numThreads ?? [isLayer ? DEFAULT_THREADS.layer : DEFAULT_THREADS.expert],
  };
  const axes = { ...variantAxes, ...loadAxes };
  checkCount(axes);

  const namedAxes = (Object.keys(axisLabels) as (keyof SweepPoint)[]).filter(
    (axis) => axis === "batchSize" || (axes[axis]?.length ?? 1) > 1,
  );
  return {
    variants: combinations(variantAxes),
    loads: combinations(loadAxes),
    nameOf(variant, load) {
      const values = {
        ...variant,
        ...load,
        numThreads: load.numThreads * (settings.ranks?.rankInfo.size ?? 1),
      };
      return namedAxes.map((axis) => `${axisLabels[axis]}=${values[axis]}`).join(" ");
    },
  };
}

/** A case's name without its compute threads. */
export function nameOverThreads(caseName: string): string {
  return caseName.replace(new RegExp(` ${axisLabels.computeThreads}=\\d+`), "");
}

function refuseServerSweeps(settings: BenchmarkSettings): void {
  const fixedByServer = { intermediateSize: "intermediate size", weightFormat: "weight format" };
  for (const option of ["intermediateSize", "weightFormat"] as const) {
    if ((settings[option]?.length ?? 1) === 1) continue;
    throw ExpertError.blameOption(
      option,
      `a client cannot sweep the ${fixedByServer[option]}: the server fixes it`,
    );
  }
}

function checkCount(axes: Axes<SweepPoint>): void {
  const lengths = Object.entries(axes).map(([axis, values]) => ({ axis, length: values?.length ?? 1 }));
  const count = lengths.reduce((product, { length }) => product * length, 1);
  if (count <= MAX_CASES) return;
  const [longest] = lengths.toSorted((a, b) => b.length - a.length);
  throw ExpertError.blameOption(longest.axis, `the lists make ${count} cases; the limit is ${MAX_CASES}`);
}

function combinations<Point>(axes: Axes<Point>): Point[] {
  let points = [{}];
  for (const [axis, values] of Object.entries<unknown[] | undefined>(axes)) {
    if (values) points = points.flatMap((point) => values.map((value) => ({ ...point, [axis]: value })));
  }
  return points as Point[];
}
