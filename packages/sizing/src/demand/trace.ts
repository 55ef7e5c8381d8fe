// A load that a trace gives. Of a long trace, only the busiest stretch is simulated, since a deployment must hold that.
import { LlmkitError, streamKey, sum, uniformAt } from "@llmkit/core";
import type { Warning } from "@llmkit/results";
import type { Trace, TraceOptions } from "@llmkit/traces";
import { DEFAULT_BLOCK_TOKENS } from "@llmkit/traces/option-table";
import { SizingError } from "../error.js";
import { newRequests, type Requests } from "../scheduler/model.js";
import { nearestRank } from "./nearest-rank.js";
import { PrefixHistory, type SharedRun } from "./prefixes.js";
import { replayFlags } from "./replay-flags.js";
import type { Routing, SampleSpec, Workload } from "./workload.js";

/** A search simulates the stretch hundreds of times. */
const STRETCH_REQUESTS = 20_000;
/** A percentile of fewer requests says little. */
const FEW_REQUESTS = 200;
const STREAMS = { replica: 0, hit: 1 };

export interface TraceLoad extends TraceOptions {
  trace: string;
  mooncakeSlowdownFactor: number;
  /** Scales the whole trace to this mean rate. */
  requestRate?: number;
  routing: Routing;
  seed: number;
}

export interface OpenedTrace {
  workload: Workload;
  /** The factor that turns the file's times into milliseconds of this load. */
  fileSlowdown: number;
  /** The flags with which bench-serving sends this load. */
  replayFlags: string[];
  warnings: Warning[];
}

interface TraceRow {
  atMs: number;
  input: number;
  output: number;
  shared: SharedRun[];
}

export async function openTraceLoad(load: TraceLoad, signal?: AbortSignal): Promise<OpenedTrace> {
  // The package is loaded only here, so that a plan without a trace does not wait for it.
  const { openTrace } = await import("@llmkit/traces");
  const options = { ...load, slowdownFactor: load.mooncakeSlowdownFactor, spreadsSessions: true, signal };
  const trace = await openTrace(load.trace, options).catch(throwAsSizingError);
  if (trace.sessions?.hasStartTimes === false && load.requestRate === undefined) {
    const problem = `is needed: ${load.trace} does not say when its sessions began, so it has no rate of its own`;
    throw SizingError.invalidOption("requestRate", problem);
  }
  const { rows, count, spanMs, longest } = await readBusiest(trace, load).catch(throwAsSizingError);
  if (spanOf(rows) <= 0 || load.mooncakeSlowdownFactor === 0) {
    throw badTrace(`the requests of ${load.trace} all come at one time, so they give no request rate`);
  }
  const slowdown = load.requestRate
    ? (1000 * (count - 1)) / spanMs / load.requestRate
    : load.mooncakeSlowdownFactor;
  const meanOf = (amount: (row: TraceRow) => number): number => sum(rows.map(amount)) / rows.length;
  const byNewTokens = rows.toSorted((a, b) => a.input - sharedTokensOf(a) - (b.input - sharedTokensOf(b)));
  const workload: Workload = {
    requestRate: (1000 * (rows.length - 1)) / spanOf(rows) / slowdown,
    meanInput: meanOf(({ input }) => input),
    meanOutput: meanOf(({ output }) => output),
    meanCached: meanOf(sharedTokensOf),
    longest,
    margins: { start: 0, end: 0 },
    requestAt(percentile) {
      const row = byNewTokens[nearestRank(rows.length, percentile) - 1];
      return { input: row.input, cached: sharedTokensOf(row), output: row.output };
    },
    sample: (spec) => sampleOf(rows, spec, load),
  };
  return {
    workload,
    fileSlowdown: trace.sessions ? slowdown : slowdown * trace.msPerTimeUnit,
    replayFlags: replayFlags(
      trace,
      load,
      slowdown,
      (workload.requestRate * (trace.sessions?.count ?? 0)) / count,
    ),
    warnings: [...trace.warnings(), ...lengthWarnings(rows, count)],
  };
}

function throwAsSizingError(cause: unknown): never {
  if (!(cause instanceof LlmkitError)) throw cause;
  throw cause.code === "invalid-option"
    ? SizingError.wrap("invalid-option", cause)
    : badTrace(cause.message, cause);
}

async function readBusiest(
  trace: Trace,
  load: TraceLoad,
): Promise<{ rows: TraceRow[]; count: number; spanMs: number; longest: number }> {
  const history = new PrefixHistory(trace.blockTokens ?? load.traceBlockSize ?? DEFAULT_BLOCK_TOKENS);
  let latest: TraceRow[] = [];
  let busiest: TraceRow[] = [];
  let count = 0;
  let longest = 0;
  const keepBusiest = (): void => {
    latest = latest.slice(-STRETCH_REQUESTS);
    if (busiest.length < latest.length || tokenRateOf(latest) > tokenRateOf(busiest)) busiest = [...latest];
  };
  for await (const request of trace.requests()) {
    const input = Math.max(1, request.inputLength);
    const output = Math.max(1, request.outputLength);
    latest.push({ atMs: request.sinceStartMs, input, output, shared: history.add(request) });
    longest = Math.max(longest, input + output);
    count++;
    // The stretches overlap by half, so that a peak is not cut in two.
    if (count % (STRETCH_REQUESTS / 2) === 0) keepBusiest();
  }
  keepBusiest();
  return { rows: busiest, count, spanMs: latest[latest.length - 1].atMs, longest };
}

function sharedTokensOf({ shared }: TraceRow): number {
  return sum(shared.map(({ tokens }) => tokens));
}

function spanOf(rows: TraceRow[]): number {
  return rows[rows.length - 1].atMs - rows[0].atMs;
}

function tokenRateOf(rows: TraceRow[]): number {
  return sum(rows.map(({ input, output }) => input + output)) / spanOf(rows);
}

function sampleOf(rows: TraceRow[], spec: SampleSpec, { routing, seed }: TraceLoad): Requests[] {
  const { replicas, requestRate, count, cacheTokens } = spec;
  const replicaKey = streamKey(seed, STREAMS.replica);
  const hitKey = streamKey(seed, STREAMS.hit);
  const sampled = Math.min(replicas, Math.ceil((count * replicas) / rows.length));
  const byReplica = new Map<number, number[]>();
  for (const index of rows.keys()) {
    const replica =
      routing === "round-robin" ? index % replicas : Math.floor(uniformAt(replicaKey, index) * replicas);
    if (replica >= sampled) continue;
    if (!byReplica.has(replica)) byReplica.set(replica, []);
    byReplica.get(replica)?.push(index);
  }

  const msScale = (1000 * (rows.length - 1)) / requestRate / spanOf(rows);
  const cachedTokensOf = (index: number): number => {
    let tokens = 0;
    for (const run of rows[index].shared) {
      // A router that ignores prefixes has sent each earlier use to this replica only by chance.
      const chance = routing === "prefix" ? 1 : 1 - (1 - 1 / replicas) ** run.uses;
      if (run.ageTokens > replicas * cacheTokens || uniformAt(hitKey, index) > chance) break;
      tokens += run.tokens;
    }
    return tokens;
  };
  return Array.from(byReplica.values(), (indices) => {
    const requests = newRequests(indices.length);
    for (const [at, index] of indices.entries()) {
      requests.arrivalMs[at] = (rows[index].atMs - rows[0].atMs) * msScale;
      requests.inputTokens[at] = rows[index].input;
      requests.outputTokens[at] = rows[index].output;
      requests.cachedTokens[at] = cachedTokensOf(index);
    }
    return requests;
  });
}

function lengthWarnings(rows: TraceRow[], count: number): Warning[] {
  if (count < FEW_REQUESTS) {
    const message = `the trace has only ${count} requests, which say little about a lasting load`;
    return [{ code: "short-trace", severity: "inconclusive", message }];
  }
  if (count === rows.length) return [];
  const message = `the plan is for the busiest ${rows.length} of the trace's ${count} requests, which begin ${Math.round(rows[0].atMs / 1000)} s into it`;
  return [{ code: "busiest-stretch", severity: "note", message }];
}

function badTrace(message: string, cause?: unknown): SizingError {
  return new SizingError("bad-trace", message, { option: "trace", cause });
}
