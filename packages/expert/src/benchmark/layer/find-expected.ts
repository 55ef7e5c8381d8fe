// Works out which weights a layer's workers hold, and the right answers from them.
import {
  type Holding,
  type MoeModel,
  openCheckpoint,
  seededSource,
  toleranceOf,
  type WeightSource,
} from "@llmkit/expert-compute";
import { dtypes, type Tensor } from "@llmkit/tensor";
import type { WorkerInfos } from "../../rpc/metadata.js";
import type { Expected } from "../checker.js";
import { hasKnownSeed } from "../expectations.js";
import type { BenchmarkSettings } from "../settings.js";
import { expectedSums, type References } from "./expected-sums.js";
import type { LayerRequest } from "./requests.js";

export interface ReferenceContext extends Holding {
  model: MoeModel;
  settings: BenchmarkSettings;
  infos: WorkerInfos;
  references: References;
}

/** The right answers, or undefined where they are not wanted or the workers' weights cannot be known. */
export async function findExpected(
  caseName: string,
  cycle: LayerRequest[],
  tokens: Tensor,
  context: ReferenceContext,
): Promise<Expected | undefined> {
  const { settings, infos, model, references } = context;
  const source = settings.verify ? await openServedWeights(context) : undefined;
  if (!source) return undefined;
  const formats = infos.map((info) => info ?? model).map(({ weightFormat, dtype }) => weightFormat ?? dtype);
  return expectedSums(cycle, tokens, {
    source,
    references,
    tolerance: Math.max(toleranceOf(model.dtype), ...formats.map(toleranceOf)),
    onProgress: (done, total) => settings.onProgress?.({ phase: "reference", case: caseName, done, total }),
    signal: settings.signal,
  }).finally(source.close);
}

async function openServedWeights(context: ReferenceContext): Promise<WeightSource | undefined> {
  const { settings, infos, model } = context;
  const server = infos.find(Boolean);
  if (settings.weights === undefined) {
    return hasKnownSeed(server) && infos.every(hasKnownSeed)
      ? seededSource(server, server.weights.seed)
      : undefined;
  }
  // A separate server may have turned the checkpoint into another float format than this process would.
  const heldAs = dtypes.find((dtype) => dtype === (server?.weightFormat ?? server?.dtype));
  const conversion = heldAs ? { floats: heldAs, quantized: heldAs } : model.conversion;
  return openCheckpoint(settings.weights, { ...model, conversion }, context, settings.signal);
}
