// One point on a server: its load, the checks on what came back, and its two figures.
import { type RequestRecord, runServingBenchmark, type ServingBenchmarkOptions } from "@llmkit/load";
import type { Case, Warning } from "@llmkit/results";
import { ProfilerError } from "../error.js";
import { type Point, PREFILL_WAVES } from "../sweep/grid.js";
import { caseOf, type Deployment, failedOutcome, type Outcome, perGpu, type Sample } from "./method.js";

const WARM_UPS = 3;
// A cache holds whole blocks, and a template's opening is always in it.
const BLOCK_TOKENS = 64;
/** The load's warnings that concern a point's figures. */
const TELLING = [
  "client-bound",
  "buffered",
  "field-refused",
  "low-concurrency",
  "slow-connect",
  "uncounted-tokens",
];

export interface Connection {
  target: ServingBenchmarkOptions;
  deployment: Deployment;
  repeat: number;
  attentionDp: number;
}

export async function measureOn(connection: Connection, point: Point): Promise<Outcome> {
  const { target, deployment } = connection;
  const startedAt = new Date();
  const repeats: RequestRecord[][] = [];
  const { cases, warnings, error } = await runServingBenchmark({
    ...target,
    ...loadOf(connection, point),
    onRecord(record, { repeat }) {
      if (record.maxTokens !== point.osl) return;
      repeats[repeat] ??= [];
      repeats[repeat].push(record);
    },
  }).catch((cause) => {
    target.signal?.throwIfAborted();
    throw new ProfilerError("unavailable", cause.message, { option: cause.option, cause });
  });
  target.signal?.throwIfAborted();
  if (error) throw new ProfilerError("unavailable", error.message, { option: error.option });

  const records = repeats.flat();
  const problem = problemOf(point, cases, repeats);
  if (problem)
    return { ...failedOutcome(point, deployment, problem.cause, problem.message, startedAt), records };
  const timed = cases[cases.length - 1];
  const own = caseOf(
    point,
    deployment,
    repeats.map((each) => sampleOf(connection, point, each)),
    startedAt,
  );
  const { completed, input_tokens, output_tokens, cached_share, ttft_mean_ms } = timed.metrics;
  const telling = warnings.filter(
    (each) => TELLING.includes(each.code) && (each.case ?? timed.name) === timed.name,
  );
  return {
    case: {
      ...own,
      metrics: {
        ...own.metrics,
        ...withoutPrimary({ completed, input_tokens, output_tokens, cached_share, ttft_mean_ms }),
      },
      repeats: timed.repeats,
    },
    warnings: [...telling, ...cacheWarnings(point, records)].map((warning) => ({
      ...warning,
      case: own.name,
    })),
    records,
  };
}

function loadOf(
  { target, repeat, attentionDp }: Connection,
  { kind, isl, osl, concurrency }: Point,
): ServingBenchmarkOptions {
  const shared = {
    randomInputLen: isl,
    randomRangeRatio: 1,
    maxConcurrency: concurrency,
    numPrompts: concurrency,
    repeat,
    sample: false,
  };
  if (kind === "prefill") return { ...shared, randomOutputLen: osl, warmupRequests: WARM_UPS * attentionDp };
  // The pass of one token fills the cache. With no request between the passes, a prompt goes to the same rank in both.
  const seed = Number(target.seed) + 2003 * isl + concurrency;
  return { ...shared, randomOutputLen: [1, osl], nonce: false, seed, warmupRequests: 0 };
}

export function problemOf(
  { kind, isl, osl }: Point,
  cases: Case[],
  repeats: RequestRecord[][],
): { cause: string; message: string } | undefined {
  const records = repeats.flat();
  const [failure] = cases.flatMap((each) => each.failures ?? []);
  if (failure)
    return { cause: failure.cause, message: `${failure.count} requests failed: ${failure.messages[0]}` };
  const odd = records.find(({ outputTokens, counted }) => counted !== false && outputTokens !== osl);
  if (odd)
    return {
      cause: "output-length",
      message: `a reply had ${odd.outputTokens} of ${osl} tokens, so the server does not honour ignore_eos`,
    };
  const tooOdd = records.find(({ inputTokens = isl }) => Math.abs(inputTokens - isl) > 2 + 0.02 * isl);
  if (tooOdd)
    return {
      cause: "input-length",
      message: `a prompt had ${tooOdd.inputTokens} tokens in place of ${isl}; name the model's tokenizer`,
    };
  const isTimed =
    records.length > 0 && records.every(({ ttftMs, tpotMs }) => ttftMs !== undefined && tpotMs !== undefined);
  // Replies that each came in one piece would give an ITL of 0.
  const hasItl = kind === "prefill" || repeats.every((each) => each.some(({ tpotMs }) => tpotMs));
  return isTimed && hasItl
    ? undefined
    : { cause: "not-streamed", message: "the replies did not come token by token" };
}

function sampleOf(
  { deployment: { numGpus }, attentionDp }: Connection,
  point: Point,
  records: RequestRecord[],
): Sample {
  const tpotMs = records.reduce((sum, record) => sum + Number(record.tpotMs), 0) / records.length;
  if (point.kind === "decode") {
    const spanMs =
      Math.max(...records.map(({ endedAtMs }) => endedAtMs)) -
      Math.min(...records.map(({ sentAtMs }) => sentAtMs));
    return { latencyMs: tpotMs, perGpu: (1000 * records.length * point.osl) / spanMs / numGpus };
  }
  // The last wave waits for those before it, and for the few steps of decoding between them.
  const waves = attentionDp > 1 ? PREFILL_WAVES : 1;
  const lastMs = Math.max(...records.map(({ ttftMs }) => Number(ttftMs)));
  const decodingMs = (waves - 1) * (point.osl - 1) * tpotMs;
  const latencyMs = (decodingMs < lastMs / 2 ? lastMs - decodingMs : lastMs) / waves;
  return { latencyMs, perGpu: perGpu(point, latencyMs, attentionDp, numGpus) };
}

function cacheWarnings({ kind, isl }: Point, records: RequestRecord[]): Warning[] {
  const cached = records.reduce((sum, { cachedTokens = 0 }) => sum + cachedTokens, 0) / records.length;
  const share = `${((100 * cached) / isl).toFixed(0)}% of the prompts' tokens`;
  if (kind === "prefill")
    return cached > BLOCK_TOKENS + 0.05 * isl
      ? [{ code: "cache-hits", message: `${share} were cached, so the TTFT is too low` }]
      : [];
  if (records.every(({ cachedTokens }) => cachedTokens === undefined))
    return [
      {
        code: "cache-unverified",
        message: "the server reports no cached tokens, so prefill may have slowed the decoding",
      },
    ];
  const message = `only ${share} were cached, so prefill has slowed the decoding; turn the prefix cache on`;
  return cached < 0.9 * isl - BLOCK_TOKENS ? [{ code: "cache-missed", message }] : [];
}

function withoutPrimary(metrics: Case["metrics"]): Case["metrics"] {
  return Object.fromEntries(
    Object.entries(metrics).flatMap(([name, metric]) =>
      metric ? [[name, { ...metric, primary: undefined }]] : [],
    ),
  );
}
