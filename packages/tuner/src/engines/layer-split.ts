// Divides a model's layers among llama-server's GPUs, so that the fullest GPU is as empty as it can be.
//
// llama-server gives each GPU a run of layers in proportion to its memory, whether or not a layer's experts are there.
// `--n-cpu-moe` takes the experts of the first layers, so the last GPU would fill up while the first stayed empty.
// The best division is found by bisection on the share of each GPU that may be filled.
import { minOf, sum } from "@llmkit/core";
import { layerExpertBytes } from "../model/facts.js";
import type { AdapterSubject, TrialPoint } from "./adapter.js";

/** This many halvings settle the share to far less than a layer. */
const HALVINGS = 40;

/** The number of layers for each GPU, as `--tensor-split` takes them. The output counts as one more layer. */
export function splitLayers(subject: AdapterSubject, point: TrialPoint): number[] {
  const { gpuBytes = [] } = subject;
  const layers = layerSizes(subject, point);
  let tooSmallShare = 0;
  let sufficientShare = (2 * sum(layers)) / minOf(gpuBytes);
  for (let halving = 0; halving < HALVINGS; halving++) {
    const share = (tooSmallShare + sufficientShare) / 2;
    if (sum(fillInTurn(layers, gpuBytes, share)) === layers.length) sufficientShare = share;
    else tooSmallShare = share;
  }
  return fillInTurn(layers, gpuBytes, sufficientShare);
}

function layerSizes({ model }: AdapterSubject, { step, poolTokens }: TrialPoint): number[] {
  const { moeLayerIndices, otherBytes, kvBytesPerToken } = model;
  const layerCount = moeLayerIndices[moeLayerIndices.length - 1] + 1;
  const bytesWithoutExperts = (otherBytes + poolTokens * kvBytesPerToken) / (layerCount + 1);
  const gpuLayers = new Set(moeLayerIndices.slice(moeLayerIndices.length - step));
  return Array.from(
    { length: layerCount + 1 },
    (_, layer) => bytesWithoutExperts + (gpuLayers.has(layer) ? layerExpertBytes(model) : 0),
  );
}

/** How many layers each GPU takes if each in turn is filled up to `share`. Layers may be left over. */
function fillInTurn(layers: readonly number[], gpuBytes: readonly number[], share: number): number[] {
  const counts: number[] = [];
  let next = 0;
  for (const bytes of gpuBytes) {
    const first = next;
    let roomBytes = share * bytes;
    while (next < layers.length && layers[next] <= roomBytes) {
      roomBytes -= layers[next];
      next++;
    }
    counts.push(next - first);
  }
  return counts;
}
