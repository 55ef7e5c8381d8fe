// Places a model on the one replica that a command's options describe.
import { engineDeployments, type SizedEngineName } from "@llmkit/engines";
import {
  isAmd,
  type KvDtype,
  type ModelShape,
  type Placement,
  placeModel,
  type WeightDtype,
} from "@llmkit/model";
import { SizingError } from "./error.js";
import { formatsOf } from "./formats.js";
import { gpuNamed, placementError } from "./model.js";

export interface PlacementSettings {
  gpu: string;
  engine: SizedEngineName;
  numGpus?: number;
  attentionDpSize: number;
  expertParallelSize: number;
  weightDtype?: WeightDtype | "fp4";
  kvDtype?: KvDtype;
}

export function placementOf(shape: ModelShape, settings: PlacementSettings): Placement {
  const { attentionDpSize, expertParallelSize, numGpus = attentionDpSize, engine } = settings;
  const gpu = gpuNamed(settings.gpu, "gpu");
  if (engineDeployments[engine].needsNvidia && isAmd(gpu)) {
    throw SizingError.blameOption("engine", `${engine} does not run on the ${gpu.name}`);
  }
  try {
    const split = { gpus: numGpus, attentionDp: attentionDpSize, expertParallel: expertParallelSize };
    return placeModel(shape, { gpu, ...split, ...formatsOf(shape, settings) });
  } catch (error) {
    throw placementError(error);
  }
}
