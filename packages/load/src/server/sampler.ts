import { setTimeout } from "node:timers/promises";
import type { Sample } from "@llmkit/results";
import { readGpuStates } from "@llmkit/system";
import { controlIfAny } from "./control.js";
import type { Target } from "./target.js";

const EVERY_MS = 1000;
// Past this many, every other sample is dropped and the interval doubles.
const MAX_SAMPLES = 1000;
const MAX_SERIES = 128;

export interface Sampler {
  /** Takes a last sample, and returns them all. */
  stop(): Promise<Sample[]>;
}

/** Reads the server's /metrics and this machine's GPUs beside a run. A source that fails at first is left alone. */
export function startSampler(target: Target): Sampler {
  const scrape = async (): Promise<Record<string, number>> =>
    parseMetrics((await controlIfAny(target, "/metrics", { timeoutMs: 2000 }))?.text ?? "");
  let sources = [scrape, gpuValues];
  let samples: Sample[] = [];
  let everyMs = EVERY_MS;
  const started = performance.now();
  const stopped = new AbortController();

  const finished = (async () => {
    for (let last = false; sources.length > 0; ) {
      const atS = (performance.now() - started) / 1000;
      const readings = await Promise.all(sources.map((read) => read()));
      if (samples.length === 0) sources = sources.filter((_, i) => Object.keys(readings[i]).length > 0);
      if (sources.length > 0) samples.push({ atS, values: Object.assign({}, ...readings) });
      if (last) break;
      if (samples.length >= MAX_SAMPLES) {
        samples = samples.filter((_, i) => i % 2 === 0);
        everyMs *= 2;
      }
      if (sources.length > 0)
        last = await setTimeout(everyMs, false, { signal: stopped.signal }).catch(() => true);
    }
    return samples;
  })();
  return {
    stop() {
      stopped.abort();
      return finished;
    },
  };
}

/** Prometheus text as one value a name: summed over labels, or averaged for shares. Buckets and NaN are left out. */
export function parseMetrics(text: string): Record<string, number> {
  const series = new Map<string, number[]>();
  for (const [, name, value] of text.matchAll(/^([a-zA-Z_:][\w:]*)(?:\{.*\})?[ \t]+(\S+)/gm)) {
    if (/_(bucket|created|info)$|^(python|process)_/.test(name) || !Number.isFinite(Number(value))) continue;
    if (!series.has(name) && series.size < MAX_SERIES) series.set(name, []);
    series.get(name)?.push(Number(value));
  }
  const combine = (name: string, values: number[]): number =>
    values.reduce((sum, value) => sum + value) /
    (/(usage|ratio|perc|rate|utilization|length)$/.test(name) ? values.length : 1);
  return Object.fromEntries([...series].map(([name, values]) => [name, combine(name, values)]));
}

async function gpuValues(): Promise<Record<string, number>> {
  const states = await readGpuStates();
  return Object.fromEntries(
    states.flatMap(({ index, values }) =>
      Object.entries(values).map(([name, value]) => [`gpu${index}:${name}`, value]),
    ),
  );
}
