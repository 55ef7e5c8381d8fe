// A steady load with gamma-distributed gaps between its requests, and lengths that are spread evenly.
import { drawGamma, normalAt, streamKey, uniformAt } from "@llmkit/core";
import { newRequests, type Requests } from "../scheduler/model.js";
import type { Routing, SampleSpec, Workload } from "./workload.js";

/** The first requests meet an empty server, and the last meet no later arrivals. */
const MARGINS = { start: 0.15, end: 0.1 };
const STREAMS = { normal: 0, uniform: 1, spareNormal: 2, spareUniform: 3, input: 4, output: 5 };
/** A search asks for the same few counts of replicas again and again, and drawing their gaps takes time. */
const MAX_KEPT_GAPS = 2_000_000;

export interface SyntheticLoad {
  requestRate: number;
  isl: number;
  osl: number;
  lengthSpread?: number;
  burstiness?: number;
  prefixHitRate: number;
  routing: Routing;
  seed: number;
}

export function syntheticWorkload(load: SyntheticLoad): Workload {
  const { requestRate, isl, osl, lengthSpread = 0, prefixHitRate, seed } = load;
  const inputKey = streamKey(seed, STREAMS.input);
  const outputKey = streamKey(seed, STREAMS.output);
  const lengthAt = (mean: number, uniform: number): number =>
    Math.max(1, Math.round(mean * (1 + lengthSpread * (2 * uniform - 1))));
  const gapsByShape = new Map<number, Float64Array>();

  function sample({ replicas, requestRate: rate, count }: SampleSpec): Requests[] {
    const shape = gapShape(load, replicas);
    let gaps = gapsByShape.get(shape);
    if (!gaps || gaps.length < count) {
      if (gapsByShape.size * count > MAX_KEPT_GAPS) gapsByShape.clear();
      gaps = drawGaps(shape, count, seed);
      gapsByShape.set(shape, gaps);
    }
    // The gaps are scaled so that the rate is exact.
    const totalGap = gaps.subarray(0, count).reduce((total, gap) => total + gap);
    const msPerGap = (1000 * replicas * count) / rate / totalGap;

    const requests = newRequests(count);
    let clockMs = 0;
    for (let index = 0; index < count; index++) {
      clockMs += gaps[index] * msPerGap;
      requests.arrivalMs[index] = clockMs;
      requests.inputTokens[index] = lengthAt(isl, uniformAt(inputKey, index));
      requests.outputTokens[index] = lengthAt(osl, uniformAt(outputKey, index));
      requests.cachedTokens[index] = prefixHitRate * requests.inputTokens[index];
    }
    return [requests];
  }

  return {
    requestRate,
    meanInput: isl,
    meanOutput: osl,
    meanCached: prefixHitRate * isl,
    longest: lengthAt(isl, 1) + lengthAt(osl, 1),
    margins: MARGINS,
    requestAt(percentile) {
      const input = lengthAt(isl, percentile / 100);
      return { input, cached: prefixHitRate * input, output: osl };
    },
    sample,
  };
}

/** The gamma shape of the gaps that one of the replicas sees. */
export function gapShape({ burstiness = 1, routing }: SyntheticLoad, replicas: number): number {
  // A replica that takes every nth request sees sums of n gaps.
  if (routing === "round-robin") return burstiness * replicas;
  // One that takes each by chance sees gaps with this variance, which tends to that of Poisson's.
  return 1 / (1 + (1 / burstiness - 1) / replicas);
}

/** Every shape starts each gap from the same draws, so that chance does not decide between two counts of replicas. */
function drawGaps(shape: number, count: number, seed: number): Float64Array {
  const normalKey = streamKey(seed, STREAMS.normal);
  const uniformKey = streamKey(seed, STREAMS.uniform);
  const spareNormalKey = streamKey(seed, STREAMS.spareNormal);
  const spareUniformKey = streamKey(seed, STREAMS.spareUniform);
  let spareDraws = 0;
  return new Float64Array(count).map((_, index) => {
    let normals = 0;
    let uniforms = 0;
    return drawGamma(shape, {
      normal: () => (normals++ === 0 ? normalAt(normalKey, index) : normalAt(spareNormalKey, spareDraws++)),
      uniform: () =>
        uniforms++ === 0 ? uniformAt(uniformKey, index) : uniformAt(spareUniformKey, spareDraws++),
    });
  });
}
