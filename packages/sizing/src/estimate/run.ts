// Estimates one replica under a closed loop, and writes the answer as a result document.
import { type CheckedOptions, checkOptions, type OptionsOf, packageVersions, paramsOf } from "@llmkit/core";
import type { ServerSettings } from "@llmkit/engines";
import type { Placement } from "@llmkit/model";
import {
  type Breakdown,
  type Calibration,
  type Case,
  createResult,
  type EstimateResult,
  type Warning,
} from "@llmkit/results";
import { manifestUrl } from "../assets.js";
import { estimatedCase, exactMetric } from "../cases.js";
import { SizingError } from "../error.js";
import { describeShortfall, layoutOf, modelWarnings, openModel } from "../model.js";
import { estimateOptions } from "../option-table.js";
import { placementOf } from "../placement.js";
import { type EngineReplica, replicaOf } from "../replica.js";
import { type ClosedLoad, closedLoop } from "./closed-loop.js";
import { correctionOf, judge, type KnownErrors, knownErrorsOf, noveltiesAt } from "./correct.js";
import { fittedConstants } from "./fitted.js";
import { readMeasured } from "./measured.js";

export interface EstimateOptions extends OptionsOf<typeof estimateOptions> {
  signal?: AbortSignal;
}

type Settings = CheckedOptions<typeof estimateOptions>;

const METRICS = {
  tpot_ms: { ...exactMetric("ms", "lower"), primary: true },
  tpot_low_ms: exactMetric("ms"),
  tpot_high_ms: exactMetric("ms"),
  ttft_ms: { ...exactMetric("ms", "lower"), primary: true },
  ttft_low_ms: exactMetric("ms"),
  ttft_high_ms: exactMetric("ms"),
  output_tokens_per_s: { ...exactMetric("tokens/s", "higher"), primary: true },
  output_tokens_low_per_s: exactMetric("tokens/s"),
  output_tokens_high_per_s: exactMetric("tokens/s"),
  running_requests: exactMetric("requests"),
};

/** The mean latencies and the throughput of a replica, each with an 80% interval. There is a case for each concurrency. */
export async function estimateServing(options: EstimateOptions): Promise<EstimateResult> {
  const { signal, ...given } = options;
  const settings = checkOptions(estimateOptions, given, SizingError);
  const { isl, osl, calibrate, engine } = settings;
  const shape = await openModel({ ...settings, signal });
  const placement = placementOf(shape, settings);
  const measured = calibrate?.length
    ? await readMeasured(calibrate, { engine, gpus: placement.gpus })
    : undefined;
  const points = measured?.points ?? [];
  const replica = replicaLike(placement, settings, measured?.server ?? {});
  checkFits(replica, isl + osl, "numGpus");
  for (const { load } of points) checkFits(replica, load.isl + load.osl, "calibrate");

  const known = knownErrorsOf(replica, points);
  const loads = settings.concurrency.map((concurrency): ClosedLoad => ({ isl, osl, concurrency }));
  const answers = loads.map((load) => answerFor(replica, load, known, settings));
  const calibration = measured && judge(replica, points, known);
  // Measurements of the set-up itself settle what no other run is like.
  const doubts = measured
    ? []
    : loads.flatMap((load) => noveltiesAt(replica, load).map(({ reason }) => reason));
  return {
    ...(await createResult({ tool: "estimate", packages: packageVersions(manifestUrl) })),
    cases: answers.map((answer) => answer.case),
    warnings: [
      ...modelWarnings(shape, isl + osl),
      ...(measured?.warnings ?? []),
      ...unusualResultWarnings(calibration),
      ...answers.flatMap(queueWarnings),
    ],
    estimate: {
      model: settings.model,
      layout: layoutOf(replica),
      memory: replica.placement.memory,
      breakdowns: answers.map(({ breakdown }) => breakdown),
      doubts: [...new Set(doubts)],
      calibration,
    },
  };
}

/** Takes the limits that the options leave open from the server that was measured, where it stated them. */
function replicaLike(placement: Placement, settings: Settings, server: ServerSettings): EngineReplica {
  const { cache, memory, attentionDp } = placement;
  // Engines count the tokens of a pool with windows or states in different ways.
  const isPlainCache = cache.windows.length === 0 && cache.stateBytes === 0;
  const kvBytes =
    isPlainCache && server.kvTokens ? (server.kvTokens * cache.bytesPerToken) / attentionDp : memory.kvBytes;
  const reservedBytes = memory.reservedBytes + memory.kvBytes - kvBytes;
  const limits = {
    engine: settings.engine,
    stepTokens: settings.stepTokens ?? (Number(server.prefillTokens) > 0 ? server.prefillTokens : undefined),
    maxRunningRequests: settings.maxRunningRequests ?? server.maxRunning,
  };
  // A pool that leaves nothing in reserve cannot be that of this GPU and model.
  const stated = reservedBytes > 0 ? { ...memory, kvBytes, reservedBytes } : memory;
  return replicaOf({ ...placement, memory: stated }, limits, fittedConstants);
}

function checkFits({ placement }: EngineReplica, tokens: number, option: string): void {
  const shortfall = describeShortfall(placement, tokens);
  if (!shortfall) return;
  throw new SizingError("does-not-fit", `${shortfall}; use more GPUs, or smaller dtypes`, { option });
}

interface Answer {
  case: Case;
  breakdown: Breakdown;
  concurrency: number;
}

function answerFor(replica: EngineReplica, load: ClosedLoad, known: KnownErrors, settings: Settings): Answer {
  const { osl, concurrency } = load;
  const { placement, timer } = replica;
  const loop = closedLoop(replica, load);
  const tpot = correctionOf(replica, load, known, "tpot");
  const ttft = correctionOf(replica, load, known, "ttft");
  const throughput = correctionOf(replica, load, known, "throughput").interval;
  const tpotMs = loop.tpotMs * Math.exp(tpot.shift);
  const ttftMs = loop.ttftMs * Math.exp(ttft.shift);
  // By Little's law, each client ends one request in the time that a request takes.
  const tokensPerS = (1000 * concurrency * osl) / (ttftMs + (osl - 1) * tpotMs);

  const stepParts = {
    ...timer.partsOf(loop.decodeWork),
    prefills: loop.tpotMs - timer.stepMs(loop.decodeWork),
  };
  return {
    concurrency,
    case: estimatedCase({
      name: `concurrency=${concurrency}`,
      params: {
        ...paramsOf(estimateOptions, settings),
        gpu: placement.gpu.name,
        numGpus: placement.gpus,
        concurrency,
      },
      settings: { ...replica.limits, calibrationPoints: known.tpot.length },
      metrics: METRICS,
      values: {
        tpot_ms: tpotMs,
        tpot_low_ms: tpotMs * Math.exp(tpot.interval.low),
        tpot_high_ms: tpotMs * Math.exp(tpot.interval.high),
        ttft_ms: ttftMs,
        ttft_low_ms: ttftMs * Math.exp(ttft.interval.low),
        ttft_high_ms: ttftMs * Math.exp(ttft.interval.high),
        output_tokens_per_s: tokensPerS,
        output_tokens_low_per_s: tokensPerS * Math.exp(throughput.low),
        output_tokens_high_per_s: tokensPerS * Math.exp(throughput.high),
        running_requests: loop.running,
      },
    }),
    breakdown: {
      tpot: scaled(stepParts, Math.exp(tpot.shift)),
      ttft: scaled(loop.ttftParts, Math.exp(ttft.shift)),
      running: loop.running,
      maxRunning: loop.maxRunning,
    },
  };
}

function scaled<Name extends string>(parts: Record<Name, number>, factor: number): Record<Name, number> {
  const entries = Object.entries<number>(parts).map(([name, ms]) => [name, factor * ms]);
  return Object.fromEntries(entries);
}

function queueWarnings({ case: { name }, breakdown: { running }, concurrency }: Answer): Warning[] {
  if (running >= concurrency) return [];
  const message = `only ${running} of the ${concurrency} requests can run at once, so TTFT is mostly their wait, and depends on the exact size of the KV pool`;
  return [{ code: "requests-queue", severity: "inconclusive", message, case: name }];
}

function unusualResultWarnings(calibration: Calibration | undefined): Warning[] {
  const verdicts = { TPOT: calibration?.tpot, TTFT: calibration?.ttft };
  return Object.entries(verdicts).flatMap(([name, judged]): Warning[] => {
    if (!judged || judged.verdict === "normal") return [];
    const causes =
      judged.verdict === "slower"
        ? "look for eager mode, a slow link, a power cap or a busy host"
        : "check the GPU, the dtypes and speculative decoding";
    const message = `the measured ${name} is ${judged.ratio.toFixed(2)} times the estimate, which is ${judged.verdict} than is normal for this hardware; ${causes}`;
    return [{ code: "unusual-results", severity: "note", message }];
  });
}
