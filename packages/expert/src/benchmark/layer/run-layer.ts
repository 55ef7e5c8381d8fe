import { formatRanges } from "@llmkit/core";
import {
  type Holding,
  openCheckpoint,
  type Reference,
  seededSource,
  tolerances,
  WEIGHTS_GENERATOR,
  type WeightSource,
  weightBytes,
} from "@llmkit/expert-compute";
import type { Warning } from "@llmkit/results";
import type { Tensor } from "@llmkit/tensor";
import { spreadLayer } from "../../client/spread.js";
import { integerOption } from "../../options.js";
import { cachedShare, cacheWarnings, USUAL_CACHE_BYTES } from "../caches.js";
import type { Expected } from "../checker.js";
import type { Send } from "../closed-loop.js";
import { type CaseOutcome, measureCase } from "../measure-case.js";
import { type ExpertBenchmarkOptions, isClientRun } from "../options.js";
import type { PlannedCase } from "../plan.js";
import { allRequests, ownRequests, ownTurn } from "../share.js";
import { warmUp } from "../warm-up.js";
import type { Workers } from "../workers.js";
import { distinctTokens } from "../workload.js";
import { estimateDecode, StepTime } from "./estimate.js";
import { Loads, type Spread } from "./loads.js";
import { type Infos, type LayerSetup, ownersOf } from "./setup.js";
import { expectSteps, expertsOf, keyOf, LAYER_TOKENS, makeSteps, type Step } from "./steps.js";

/** What the cases of one shape share. */
export interface LayerBench extends LayerSetup, Holding {
  options: ExpertBenchmarkOptions;
  workers: Workers;
  infos: Infos;
  known: Map<number, Reference>;
}

export async function runLayerCase(planned: PlannedCase, bench: LayerBench): Promise<CaseOutcome> {
  const { options, workers, infos, model, router, protocol, experts } = bench;
  const { signal, bareWorker } = options;
  const seed = integerOption(options, "seed");
  // The requests that the workers get.
  const numRequests = isClientRun(options) ? allRequests(options) : ownRequests(options);
  const layers = bench.layers.slice(0, numRequests);
  const owners = new Map(layers.map((layer) => [layer, ownersOf(layer, experts, model.numExperts, infos)]));
  const spread = { owners, addresses: workers.clients.map(({ address }) => address) };
  const distinct = distinctTokens(seed, model.hiddenSize, model.dtype, LAYER_TOKENS);
  const cycle = makeSteps(distinct, router, {
    seed,
    numRequests,
    batchSize: planned.batchSize,
    layers,
    experts,
  });
  const steps = ownTurn(cycle, options);
  const send: Send<Step> = ({ input, layer, routing }, call) =>
    spreadLayer(workers.clients, input, routing, {
      ...call,
      layer,
      protocol,
      bareWorker,
      owners: owners.get(layer) as Int32Array,
    });

  const expected = await expect(cycle, distinct, planned.name, bench);
  options.onProgress?.({ phase: "warm-up", case: planned.name });
  // The cycle's end, so that the first timed requests do not find their own experts in the caches.
  const count = integerOption(options, "warmup");
  await warmUp(
    (sent) => send(steps.at((sent - count) % steps.length) as Step, { warmup: true, signal }),
    count,
  );

  const isPartial = experts.length < model.numExperts;
  const all = new Loads(spread);
  const holdersOf = new Map(
    model.moeLayers.map((layer) => [layer, infos.map((info) => info?.layers.includes(layer)).join()]),
  );
  const times: StepTime[] = [];
  const { measurements, ...outcome } = await measureCase(planned, options, {
    ...{ workers, infos, send, expected, batches: steps, intermediateSize: model.intermediateSize },
    params: {
      numExperts: model.numExperts,
      topK: model.topK,
      ...router.params,
      ...(isPartial && { experts: formatRanges(experts) }),
    },
    settings: {
      protocol,
      ...(bareWorker && { bareWorker }),
      workers: infos.length,
      layers: formatRanges(layers),
      distinctRequests: steps.length,
      ...(router.fingerprint && { datasetFingerprint: router.fingerprint }),
    },
    warnings: [
      ...(router.warnings?.(steps.map(({ visit }) => visit)) ?? []),
      ...residencyWarnings(steps, spread, bench),
      ...(isPartial ? [partialWarning(experts.length, model.numExperts)] : []),
    ],
    observe() {
      const [own, time] = [new Loads(spread), new StepTime(holdersOf)];
      times.push(time);
      return {
        values: () => own.values(),
        add(step, answer) {
          for (const loads of [own, all]) loads.add(step, answer);
          time.add(step.layer, answer.latencyMs);
        },
      };
    },
  });
  const measured = { ...outcome.cases[0], tables: all.tables() };
  const isWholeModel =
    model.moeLayers.length > 1 || (options.model ?? options.weights ?? options.numLayers) !== undefined;
  const tokensInFlight = planned.batchSize * Math.min(planned.numThreads, ownRequests(options));
  const estimates = isWholeModel
    ? estimateDecode(measured, { measurements, times, moeLayers: model.moeLayers.length, tokensInFlight })
    : [];
  return { ...outcome, cases: [measured, ...estimates] };
}

async function expect(
  steps: Step[],
  distinct: Tensor,
  name: string,
  bench: LayerBench,
): Promise<Expected | undefined> {
  const { options, infos, model, known } = bench;
  const { weights, verify = true, signal, onProgress } = options;
  const held = { ...model, dtype: infos.find(Boolean)?.dtype ?? model.dtype };
  let source: WeightSource;
  if (!verify) return undefined;
  if (weights !== undefined) source = await openCheckpoint(weights, held, bench, signal);
  else if (infos.every((info) => info?.weights?.generator === WEIGHTS_GENERATOR))
    source = seededSource(held, Number(infos[0]?.weights?.seed));
  else return undefined;
  return expectSteps(steps, distinct, {
    ...{ source, known, signal, tolerance: Math.max(tolerances[held.dtype], tolerances[model.dtype]) },
    onProgress: (done, total) => onProgress?.({ phase: "reference", case: name, done, total }),
  }).finally(source.close);
}

/** For the worker that fares worst. Those in this process share their caches. */
function residencyWarnings(
  steps: Step[],
  { owners }: Spread,
  { infos, workers, layers, model }: LayerBench,
): Warning[] {
  const shared = workers.own.length > 0;
  const shares = (shared ? infos.slice(0, 1) : infos).flatMap((info, worker) => {
    const readsOf = (step: Step): number[] =>
      expertsOf(step)
        .filter((id) => shared || owners.get(step.layer)?.[id] === worker)
        .map((id) => keyOf(step.layer, id));
    const cache = info ? info.cacheBytes : USUAL_CACHE_BYTES;
    const bytes = info?.weightBytes ?? weightBytes(model, model.dtype);
    return cache ? [{ info, cache, share: cachedShare(steps.flatMap(readsOf), bytes, cache) }] : [];
  });
  const [worst] = shares.sort((a, b) => b.share - a.share);
  const fix =
    steps.length < layers.length
      ? "send more requests"
      : `use ${layers.length < model.moeLayers.length ? "more" : "larger or more"} layers`;
  if (!worst) return [];
  const doubt = worst.info ? "" : " (the size is assumed, as the server does not state it)";
  return cacheWarnings(worst.share, worst.cache, fix + doubt);
}

function partialWarning(served: number, all: number): Warning {
  return {
    code: "partial-layer",
    message: `${served} of a layer's ${all} experts were run; the other slots took no time`,
  };
}
