// A case of a routed layer: each request sends its tokens to their experts' workers, and sums the answers.
import { formatRanges } from "@llmkit/core";
import {
  activationDtypeOf,
  type Holding,
  openCheckpoint,
  seededSource,
  toleranceOf,
  WEIGHTS_GENERATOR,
  type WeightSource,
  weightBytes,
} from "@llmkit/expert-compute";
import type { Warning } from "@llmkit/results";
import type { Tensor } from "@llmkit/tensor";
import { spreadLayer } from "../../client/spread.js";
import type { WorkerInfos } from "../../rpc/metadata.js";
import { ASSUMED_CACHE_BYTES, cachedShare, cacheWarnings } from "../caches.js";
import type { Expected } from "../checker.js";
import type { Send } from "../closed-loop.js";
import { type CaseOutcome, type CaseRunner, measureCase, type RepeatObserver } from "../measure-case.js";
import type { PlannedCase } from "../plan.js";
import type { BenchmarkSettings } from "../settings.js";
import { warmUp } from "../warm-up.js";
import type { Workers } from "../workers.js";
import { distinctTokens } from "../workload.js";
import { estimateDecode, StepTime } from "./estimate.js";
import { expectedSums, type References } from "./expected-sums.js";
import { type ExpertAssignment, Loads } from "./loads.js";
import { ownersOf } from "./owners.js";
import { DISTINCT_LAYER_TOKENS, expertKey, expertsOf, type LayerRequest, makeCycle } from "./requests.js";
import type { LayerSetup } from "./setup.js";

/** What the cases of one shape share. */
export interface LayerContext extends LayerSetup, Holding {
  settings: BenchmarkSettings;
  workers: Workers;
  infos: WorkerInfos;
}

/** Makes the function that runs each case of one shape. */
export function layerCaseRunner(context: LayerContext): CaseRunner {
  const references: References = new Map();
  return (planned) => runLayerCase(planned, context, references);
}

async function runLayerCase(
  planned: PlannedCase,
  context: LayerContext,
  references: References,
): Promise<CaseOutcome> {
  const { settings, workers, infos, model, router, protocol, experts } = context;
  const { seed, signal, bareWorker } = settings;
  const { name, batchSize } = planned;
  // The cycle is drawn for all the requests that the workers get, and ranks in client mode share their workers.
  const numRequests = settings.isClient ? settings.totalRequests : settings.numRequests;
  const layers = context.layers.slice(0, numRequests);
  const owners = new Map(layers.map((layer) => [layer, ownersOf(layer, experts, model.numExperts, infos)]));
  const assignment = { owners, addresses: workers.clients.map(({ address }) => address) };

  const tokens = distinctTokens(
    seed,
    model.hiddenSize,
    activationDtypeOf(model.dtype),
    DISTINCT_LAYER_TOKENS,
  );
  const cycle = makeCycle(tokens, router, { seed, numRequests, batchSize, layers, experts });
  const requests = rotateForRank(cycle, settings);
  const send: Send<LayerRequest> = ({ input, layer, routing }, callOptions) =>
    spreadLayer(workers.clients, input, routing, {
      ...callOptions,
      layer,
      protocol,
      bareWorker,
      owners: owners.get(layer) as Int32Array,
    });
  const expected = await findExpected(name, cycle, tokens, context, references);

  // The warm-up sends the end of the cycle, so that the first timed requests do not find their experts in the caches.
  settings.onProgress?.({ phase: "warm-up", case: name });
  await warmUp((index) => {
    const request = requests.at((index - settings.warmup) % requests.length) as LayerRequest;
    return send(request, { warmup: true, signal });
  }, settings.warmup);

  const caseLoads = new Loads(assignment);
  const stepTimes: StepTime[] = [];
  const holdersByLayer = new Map(
    model.moeLayers.map((layer) => [layer, infos.map((info) => info?.layers.includes(layer)).join()]),
  );
  function observeRepeat(): RepeatObserver<LayerRequest> {
    const repeatLoads = new Loads(assignment);
    const stepTime = new StepTime(holdersByLayer);
    stepTimes.push(stepTime);
    return {
      values: () => repeatLoads.values(),
      add(request, answer) {
        repeatLoads.add(request, answer);
        caseLoads.add(request, answer);
        stepTime.add(request.layer, answer.latencyMs);
      },
    };
  }

  const isPartial = experts.length < model.numExperts;
  const outcome = await measureCase(planned, settings, {
    workers,
    infos,
    batches: requests,
    send,
    expected,
    intermediateSize: model.intermediateSize,
    params: {
      numExperts: model.numExperts,
      topK: model.topK,
      ...router.params,
      experts: isPartial ? formatRanges(experts) : undefined,
    },
    settings: {
      protocol,
      bareWorker: bareWorker ? true : undefined,
      workers: infos.length,
      layers: formatRanges(layers),
      distinctRequests: requests.length,
      datasetFingerprint: router.fingerprint,
    },
    warnings: [
      ...(router.warnings?.(requests.map(({ visit }) => visit)) ?? []),
      ...residencyWarnings(requests, assignment, context),
      ...(isPartial ? [partialWarning(experts.length, model.numExperts)] : []),
    ],
    observeRepeat,
  });
  const measured = { ...outcome.cases[0], tables: caseLoads.tables() };

  const moeLayers = model.moeLayers.length;
  const isWholeModel =
    moeLayers > 1 || (settings.model ?? settings.weights ?? settings.numLayers) !== undefined;
  if (!isWholeModel) return { ...outcome, cases: [measured] };
  const tokensInFlight = batchSize * Math.min(planned.numThreads, settings.numRequests);
  const { measurements } = outcome;
  const estimates = estimateDecode(measured, { measurements, stepTimes, moeLayers, tokensInFlight });
  return { ...outcome, cases: [measured, ...estimates] };
}

/** Ranks that share a server start at different points of the cycle, or the server would merge their equal requests. */
function rotateForRank(cycle: LayerRequest[], { isClient, ranks }: BenchmarkSettings): LayerRequest[] {
  if (!isClient || !ranks) return cycle;
  const { rank, size } = ranks.rankInfo;
  const first = Math.floor((rank * cycle.length) / size);
  return [...cycle.slice(first), ...cycle.slice(0, first)];
}

/** The right answers, or undefined where they are not wanted or the workers' weights cannot be known. */
async function findExpected(
  caseName: string,
  cycle: LayerRequest[],
  tokens: Tensor,
  context: LayerContext,
  references: References,
): Promise<Expected | undefined> {
  const { settings, infos, model } = context;
  const { weights, signal, onProgress } = settings;
  if (!settings.verify) return undefined;

  // A separate server may hold its weights in another format than the one that the requests are sent in.
  const servedModel = { ...model, dtype: infos.find(Boolean)?.dtype ?? model.dtype };
  const areAllSeeded = infos.every((info) => info?.weights?.generator === WEIGHTS_GENERATOR);
  let source: WeightSource;
  if (weights !== undefined) {
    source = await openCheckpoint(weights, servedModel, context, signal);
  } else if (areAllSeeded) {
    source = seededSource(servedModel, Number(infos[0]?.weights?.seed));
  } else {
    return undefined;
  }
  return expectedSums(cycle, tokens, {
    source,
    references,
    tolerance: Math.max(toleranceOf(servedModel.dtype), toleranceOf(model.dtype)),
    onProgress: (done, total) => onProgress?.({ phase: "reference", case: caseName, done, total }),
    signal,
  }).finally(source.close);
}

/** Warns about the worker with the most cache hits. Workers in this process count as one, since they share caches. */
function residencyWarnings(
  requests: LayerRequest[],
  { owners }: ExpertAssignment,
  { settings, infos, layers, model }: LayerContext,
): Warning[] {
  const sharesCaches = !settings.isClient;
  const machines = sharesCaches ? infos.slice(0, 1) : infos;
  const estimates = machines.flatMap((info, worker) => {
    // An llmkit server states no cache size where it computes on a GPU.
    const cacheBytes = info ? info.cacheBytes : ASSUMED_CACHE_BYTES;
    if (!cacheBytes) return [];
    const reads = requests.flatMap((request) =>
      expertsOf(request)
        .filter((id) => sharesCaches || owners.get(request.layer)?.[id] === worker)
        .map((id) => expertKey(request.layer, id)),
    );
    const expertBytes = info?.weightBytes ?? weightBytes(model, model.dtype);
    return [{ isAssumed: !info, cacheBytes, share: cachedShare(reads, expertBytes, cacheBytes) }];
  });
  const [worst] = estimates.sort((a, b) => b.share - a.share);
  if (!worst) return [];

  let fix = "use larger or more layers";
  if (requests.length < layers.length) fix = "send more requests";
  else if (layers.length < model.moeLayers.length) fix = "use more layers";
  if (worst.isAssumed) fix += " (the size is assumed, as the server does not state it)";
  return cacheWarnings(worst.share, worst.cacheBytes, fix);
}

function partialWarning(servedExperts: number, numExperts: number): Warning {
  const message = `${servedExperts} of a layer's ${numExperts} experts were run; the other slots took no time`;
  return { code: "partial-layer", severity: "note", message };
}
