// Lists the ways in which an engine can spread a model over the GPUs of one replica.
import type { EngineDeployment } from "@llmkit/engines";
import {
  type GpuSheet,
  ModelError,
  type ModelShape,
  type Placement,
  type PlacementOptions,
  placeModel,
} from "@llmkit/model";
import type { Formats } from "../formats.js";
import { placementError } from "../model.js";

/** The GPUs of an HGX board, and of one tray of a rack. */
const MACHINE_GPUS = 8;
const TRAY_GPUS = 4;
/** Two machines of eight, or a part of a rack that one NVLink joins. */
const MAX_LINKED_REPLICA = 16;
const MAX_RACK_REPLICA = 32;

export interface LayoutLimits {
  engine: EngineDeployment;
  formats: Formats;
  maxReplicaGpus?: number;
}

/** By rising count of GPUs, whether or not the model fits them. The first is always the one GPU. */
export function layoutsOf(shape: ModelShape, gpu: GpuSheet, limits: LayoutLimits): Placement[] {
  const { engine, formats, maxReplicaGpus = usualMaxGpus(gpu) } = limits;
  const placements: Placement[] = [];
  for (const gpus of powersOfTwo(maxReplicaGpus)) {
    const sizes = (hasOneSplit?: boolean): number[] => {
      // Attention DP in a dense model is the same as more replicas.
      if (!shape.isMoe) return [1];
      return powersOfTwo(gpus).filter((size) => !hasOneSplit || size === 1 || size === gpus);
    };
    for (const attentionDp of sizes(engine.hasOneAttentionSplit)) {
      for (const expertParallel of sizes(engine.hasOneExpertSplit)) {
        const placement = tryToPlace(shape, { gpu, gpus, attentionDp, expertParallel, ...formats });
        if (placement && keepsBlocksWhole(placement)) placements.push(placement);
      }
    }
  }
  return placements;
}

function usualMaxGpus(gpu: GpuSheet): number {
  if (!gpu.hasDirectLink) return gpu.linkedGpus ?? 1;
  return isRack(gpu) ? MAX_RACK_REPLICA : MAX_LINKED_REPLICA;
}

export function spansMachines({ gpu, gpus }: Placement): boolean {
  return gpus > (isRack(gpu) ? TRAY_GPUS : MACHINE_GPUS);
}

/** Whether one NVLink joins the GPUs of many machines. */
export function isRack({ linkedGpus = 1 }: GpuSheet): boolean {
  return linkedGpus > MACHINE_GPUS;
}

function powersOfTwo(max: number): number[] {
  return Array.from({ length: Math.floor(Math.log2(max)) + 1 }, (_, exponent) => 2 ** exponent);
}

/** Gives undefined where the sizes do not divide the model's heads or experts. */
function tryToPlace(shape: ModelShape, options: PlacementOptions): Placement | undefined {
  try {
    return placeModel(shape, options);
  } catch (error) {
    if (error instanceof ModelError && error.code === "invalid-argument") return undefined;
    throw placementError(error);
  }
}

/** Engines refuse to split an expert through the blocks of weights that share a scale. */
function keepsBlocksWhole({ shape, gpus, expertParallel }: Placement): boolean {
  const [blockRows] = shape.quantization?.blockSize ?? [1];
  const parts = gpus / expertParallel;
  return !shape.isMoe || parts === 1 || (Number(shape.expertIntermediateSize) / parts) % blockRows === 0;
}
