// A case of a routed layer: each request sends its tokens to their experts' workers, and sums the answers.
import { formatRanges } from "@llmkit/core";
import { type MoeModel, weightBytes } from "@llmkit/expert-compute";
import type { Warning } from "@llmkit/results";
import { spreadLayer } from "../../client/spread.js";
import { ASSUMED_CACHE_BYTES, cachedShare, cacheWarnings } from "../caches.js";
import type { Send } from "../closed-loop.js";
import { type CaseOutcome, type CaseRunner, measureCase, type RepeatObserver } from "../measure-case.js";
import type { PlannedCase } from "../plan.js";
import type { BenchmarkSettings } from "../settings.js";
import { warmUp } from "../warm-up.js";
import type { Workers } from "../workers.js";
import { distinctTokens } from "../workload.js";
import { estimateDecode, StepTime } from "./estimate.js";
import { findExpected, type ReferenceContext } from "./find-expected.js";
import { formatOfLayer } from "./holding.js";
import { type ExpertAssignment, Loads } from "./loads.js";
import { ownersOf } from "./owners.js";
import { probeHeldExperts } from "./probe.js";
import { DISTINCT_LAYER_TOKENS, expertKey, expertsOf, type LayerRequest, makeCycle } from "./requests.js";
import type { LayerSetup } from "./setup.js";

/** What the cases of one shape share. */
export interface LayerContext extends LayerSetup, ReferenceContext {
  workers: Workers;
}

/** Makes the function that runs each case of one shape. */
export function layerCaseRunner(context: LayerContext): CaseRunner {
  let assignment: ExpertAssignment | undefined;
  return async (planned) => {
    assignment ??= await assignExperts(context);
    return runLayerCase(planned, context, assignment);
  };
}

/** Covers the layers that the cycle of requests reaches. */
async function assignExperts(context: LayerContext): Promise<ExpertAssignment> {
  const { settings, workers, model, layers, experts } = context;
  const owners = new Map<number, Int32Array>();
  for (const layer of layers.slice(0, cycleRequests(settings))) {
    const heldByWorker = await findHeld(layer, context);
    owners.set(layer, ownersOf(layer, experts, model.numExperts, heldByWorker));
  }
  return { owners, addresses: workers.clients.map(({ address }) => address) };
}

/** The cycle is drawn for all the requests that the workers get, and ranks in client mode share their workers. */
function cycleRequests({ isClient, totalRequests, numRequests }: BenchmarkSettings): number {
  return isClient ? totalRequests : numRequests;
}

/** The experts of a layer that each worker holds, where it says so or a probe shows it. */
function findHeld(layer: number, context: LayerContext): Promise<(readonly number[] | undefined)[]> {
  const { workers, infos, model, protocol, experts, settings } = context;
  const held = workers.clients.map(async (client, worker) => {
    const info = infos[worker];
    if (info) return info.layers.includes(layer) ? info.experts : [];
    if (protocol !== "v2") return undefined;
    return probeHeldExperts(client, experts, { model, layer, signal: settings.signal });
  });
  return Promise.all(held);
}

async function runLayerCase(
  planned: PlannedCase,
  context: LayerContext,
  assignment: ExpertAssignment,
): Promise<CaseOutcome> {
  const { settings, workers, infos, model, router, protocol, experts } = context;
  const { seed, signal, bareWorker } = settings;
  const { name, batchSize } = planned;
  const { owners } = assignment;
  const numRequests = cycleRequests(settings);
  const layers = [...owners.keys()];

  const tokens = distinctTokens(seed, model.hiddenSize, model.dtype, DISTINCT_LAYER_TOKENS);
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
  const expected = await findExpected(name, cycle, tokens, context);

  // The warm-up sends the end of the cycle, so that the first timed requests do not find their experts in the caches.
  settings.onProgress?.({ phase: "warm-up", case: name });
  await warmUp((index) => {
    const request = requests.at((index - settings.warmup) % requests.length) as LayerRequest;
    return send(request, { warmup: true, signal });
  }, settings);

  const caseLoads = new Loads(assignment);
  const stepTimes: StepTime[] = [];
  const kindOf = (layer: number): string =>
    [formatOfLayer(model, layer), ...infos.map((info) => info?.layers.includes(layer))].join();
  const kindByLayer = new Map(model.moeLayers.map((layer) => [layer, kindOf(layer)]));
  function observeRepeat(): RepeatObserver<LayerRequest> {
    const repeatLoads = new Loads(assignment);
    const stepTime = new StepTime(kindByLayer);
    stepTimes.push(stepTime);
    return {
      values: () => repeatLoads.values(),
      add(request, answer) {
        repeatLoads.add(request, answer);
        caseLoads.add(request, answer);
        stepTime.add(request.layer, answer);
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
      protocol: settings.inProcess ? undefined : protocol,
      bareWorker: bareWorker ? true : undefined,
      workers: infos.length,
      layers: formatRanges(layers),
      distinctRequests: requests.length,
      datasetFingerprint: router.fingerprint,
    },
    warnings: [
      ...(router.warnings?.(requests.map(({ visit }) => visit)) ?? []),
      ...unmeasuredFormatWarnings(layers, model),
      ...residencyWarnings(requests, assignment, context),
      ...(isPartial ? [partialWarning(experts.length, model.numExperts)] : []),
    ],
    observeRepeat,
  });
  const measured = { ...outcome.cases[0], tables: { ...caseLoads.tables(), ...router.tables } };

  const moeLayers = model.moeLayers.length;
  const isWholeModel =
    moeLayers > 1 || (settings.model ?? settings.weights ?? settings.numLayers) !== undefined;
  if (!isWholeModel) return { ...outcome, cases: [measured] };
  const estimates = estimateDecode(measured, {
    measurements: outcome.measurements,
    stepTimes,
    moeLayers,
    batchSize,
    requestsInFlight: Math.min(planned.numThreads, settings.numRequests),
    isRemote: !settings.inProcess,
  });
  return { ...outcome, cases: [measured, ...estimates] };
}

/** Ranks that share a server start at different points of the cycle, or the server would merge their equal requests. */
function rotateForRank(cycle: LayerRequest[], { isClient, ranks }: BenchmarkSettings): LayerRequest[] {
  if (!isClient || !ranks) return cycle;
  const { rank, size } = ranks.rankInfo;
  const first = Math.floor((rank * cycle.length) / size);
  return [...cycle.slice(first), ...cycle.slice(0, first)];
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
    // An llmkit server states no cache size where it does not know one, as with tfjs on a GPU.
    const cacheBytes = info ? info.cacheBytes : ASSUMED_CACHE_BYTES;
    if (!cacheBytes) return [];
    const reads = requests.flatMap((request) =>
      expertsOf(request)
        .filter((id) => sharesCaches || owners.get(request.layer)?.[id] === worker)
        .map((id) => expertKey(request.layer, id)),
    );
    const expertBytes = info?.weightBytes ?? weightBytes(model);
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

function unmeasuredFormatWarnings(layers: number[], model: MoeModel): Warning[] {
  const measured = new Set(layers.map((layer) => formatOfLayer(model, layer)));
  const others = model.layerFormats?.filter(({ layer }) => !measured.has(formatOfLayer(model, layer))) ?? [];
  if (others.length === 0) return [];
  const names = formatRanges(others.map(({ layer }) => layer));
  const message = `layers ${names} have other formats than those measured, and the decode estimate takes them for the same`;
  return [{ code: "unmeasured-format", severity: "note", message }];
}

function partialWarning(servedExperts: number, numExperts: number): Warning {
  const message = `${servedExperts} of a layer's ${numExperts} experts were run; the other slots took no time`;
  return { code: "partial-layer", severity: "note", message };
}
