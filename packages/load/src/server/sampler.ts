// Reads the server's /metrics and this machine's GPUs beside a repeat.
import { setTimeout } from "node:timers/promises";
import { sum } from "@llmkit/core";
import { parsePrometheus } from "@llmkit/engines";
import type { Sample } from "@llmkit/results";
import { readGpuStates } from "@llmkit/system";
import { control, isSuccess, OPTIONAL_ROUTE_TIMEOUT_MS } from "./control.js";
import type { ServerTarget } from "./target.js";

const FIRST_INTERVAL_MS = 1000;
/** At this many samples, every other one is dropped and the interval doubles, so a long run's result stays small. */
const MAX_SAMPLES = 1000;
const MAX_SERIES = 128;

/** Histogram buckets, labels that pose as metrics, and the Prometheus client's figures about its own process. */
const UNWANTED_NAME = /_(bucket|created|info)$|^(python|process)_/;
/** These do not add up over a server's ranks. */
const AVERAGED_NAME = /(usage|ratio|perc|rate|utilization|length)$/;

type Readings = Record<string, number>;
type Source = () => Promise<Readings>;

export interface ServerSampler {
  /** Takes a last sample, and returns them all. */
  stop(): Promise<Sample[]>;
}

export function startSampler(target: ServerTarget): ServerSampler {
  const stopping = new AbortController();
  const samples = sampleUntil(stopping.signal, [() => readServerMetrics(target), readGpus]);
  return {
    stop() {
      stopping.abort();
      return samples;
    },
  };
}

async function sampleUntil(signal: AbortSignal, allSources: Source[]): Promise<Sample[]> {
  const startedAt = performance.now();
  let sources = allSources;
  let samples: Sample[] = [];
  let intervalMs = FIRST_INTERVAL_MS;
  let isLast = false;
  for (;;) {
    const atS = (performance.now() - startedAt) / 1000;
    const readings = await Promise.all(sources.map((read) => read()));
    // A source that gives nothing the first time is not asked again.
    if (samples.length === 0) sources = sources.filter((_, i) => Object.keys(readings[i]).length > 0);
    if (sources.length === 0) return samples;
    samples.push({ atS, values: Object.assign({}, ...readings) });
    if (isLast) return samples;
    if (samples.length >= MAX_SAMPLES) {
      samples = samples.filter((_, i) => i % 2 === 0);
      intervalMs *= 2;
    }
    await setTimeout(intervalMs, undefined, { signal }).catch(() => undefined);
    isLast = signal.aborted;
  }
}

async function readServerMetrics(target: ServerTarget): Promise<Readings> {
  const reply = await control(target, "/metrics", { timeoutMs: OPTIONAL_ROUTE_TIMEOUT_MS });
  return isSuccess(reply) ? parseMetrics(reply.text) : {};
}

/** Prometheus text as one value for each name: summed over its labels, or averaged if it is a share. */
export function parseMetrics(text: string): Readings {
  const series = new Map<string, number[]>();
  for (const { name, value } of parsePrometheus(text)) {
    if (UNWANTED_NAME.test(name) || !Number.isFinite(value)) continue;
    if (!series.has(name) && series.size < MAX_SERIES) series.set(name, []);
    series.get(name)?.push(value);
  }
  const entries = Array.from(series, ([name, values]) => {
    const total = sum(values);
    return [name, AVERAGED_NAME.test(name) ? total / values.length : total];
  });
  return Object.fromEntries(entries);
}

async function readGpus(): Promise<Readings> {
  const readings: Readings = {};
  for (const { index, values } of await readGpuStates()) {
    for (const [name, value] of Object.entries(values)) readings[`gpu${index}:${name}`] = value;
  }
  return readings;
}
