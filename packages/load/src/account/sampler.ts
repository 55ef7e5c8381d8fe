// Reads the server's /metrics and this machine's GPUs: before a repeat, each second during it, and after it.
import { setTimeout } from "node:timers/promises";
import { type EngineMetrics, type MetricsPage, readMetricsPage, type ServerReading } from "@llmkit/engines";
import type { Sample } from "@llmkit/results";
import { readGpuStates } from "@llmkit/system";
import { control, isSuccess, OPTIONAL_ROUTE_TIMEOUT_MS } from "../server/control.js";
import type { ServerTarget } from "../server/target.js";

const FIRST_INTERVAL_MS = 1000;
/** At this many samples, every other one is dropped and the interval doubles, so a long run's result stays small. */
const MAX_SAMPLES = 1000;
/** SGLang, which has the most, shows about 250 with every feature on. */
const MAX_SERIES = 512;
/** A server may count a request a moment after its last token, so the last reading is taken up to this often. */
const MAX_LAST_READINGS = 5;
const SETTLE_MS = 50;

/** Labels that pose as metrics, and the Prometheus client's figures about its own process. */
const UNWANTED_NAME = /_(created|info)$|^(python|process)_/;
/** These do not add up over a server's ranks. */
const AVERAGED_NAME = /(usage|ratio|perc|rate|utilization|length)$/;

type GpuStates = Awaited<ReturnType<typeof readGpuStates>>;

/** All that was read at one moment. */
export interface Snapshot {
  /** Seconds after the repeat started. */
  atS: number;
  page?: MetricsPage;
  server?: ServerReading;
  gpus: GpuStates;
}

export interface Sampled {
  before: Snapshot;
  during: Snapshot[];
  after: Snapshot;
  /** All of them, as a result stores them. */
  samples: Sample[];
}

export class Sampler {
  readonly #target: ServerTarget;
  readonly #metrics?: EngineMetrics;
  readonly #stopping = new AbortController();
  #before?: Snapshot;
  #during: Promise<Snapshot[]> = Promise.resolve([]);
  #startedAt?: number;

  /** `metrics` are those of the server's engine, if it is known. */
  constructor(target: ServerTarget, metrics?: EngineMetrics) {
    this.#target = target;
    this.#metrics = metrics;
  }

  /** Takes the first reading, which must come before the first request is sent. */
  async prepare(): Promise<void> {
    this.#before = await this.#read();
  }

  start(): void {
    this.#startedAt = performance.now();
    if (this.#hasSource) this.#during = this.#sampleUntilStopped();
  }

  /** `outputTokens` are those that the client got. Gives undefined where there is nothing to read. */
  async stop(outputTokens: number): Promise<Sampled | undefined> {
    this.#stopping.abort();
    const before = this.#before;
    if (!before || !this.#hasSource) return undefined;
    const during = await this.#during;
    const expectedTokens = (before.server?.counters.outputTokens ?? 0) + outputTokens;
    let after = await this.#read();
    for (let readings = 1; readings < MAX_LAST_READINGS; readings++) {
      if ((after.server?.counters.outputTokens ?? Infinity) >= expectedTokens) break;
      await setTimeout(SETTLE_MS);
      after = await this.#read();
    }
    const samples = [before, ...during, after].map((snapshot) => sampleOf(snapshot, this.#metrics));
    return { before, during, after, samples };
  }

  get #hasSource(): boolean {
    return this.#before?.page !== undefined || Boolean(this.#before?.gpus.length);
  }

  async #sampleUntilStopped(): Promise<Snapshot[]> {
    const { signal } = this.#stopping;
    let snapshots: Snapshot[] = [];
    let intervalMs = FIRST_INTERVAL_MS;
    for (;;) {
      await setTimeout(intervalMs, undefined, { signal }).catch(() => undefined);
      if (signal.aborted) return snapshots;
      snapshots.push(await this.#read());
      if (snapshots.length < MAX_SAMPLES) continue;
      snapshots = snapshots.filter((_, index) => index % 2 === 0);
      intervalMs *= 2;
    }
  }

  /** A source that gave nothing the first time is not asked again. */
  async #read(): Promise<Snapshot> {
    const before = this.#before;
    const atS = this.#startedAt === undefined ? 0 : (performance.now() - this.#startedAt) / 1000;
    const [page, gpus] = await Promise.all([
      !before || before.page ? this.#readPage() : undefined,
      !before || before.gpus.length > 0 ? readGpuStates() : [],
    ]);
    return { atS, page, server: page && this.#metrics?.read(page), gpus };
  }

  async #readPage(): Promise<MetricsPage | undefined> {
    const reply = await control(this.#target, "/metrics", { timeoutMs: OPTIONAL_ROUTE_TIMEOUT_MS });
    const page = isSuccess(reply) ? readMetricsPage(reply.text, this.#metrics) : undefined;
    return page?.names.length ? page : undefined;
  }
}

function sampleOf({ atS, page, gpus }: Snapshot, metrics?: EngineMetrics): Sample {
  const values = page ? valuesOf(page, metrics) : {};
  for (const gpu of gpus) {
    for (const [name, value] of Object.entries(gpu.values)) values[`gpu${gpu.index}:${name}`] = value;
  }
  return { atS, values };
}

/** One value for each name: the sum over its labels, or the mean if it is a share or a setting. */
export function valuesOf(page: MetricsPage, metrics?: EngineMetrics): Sample["values"] {
  const names = page.names.filter((name) => !UNWANTED_NAME.test(name)).slice(0, MAX_SERIES);
  const entries = names.map((name) => {
    const isAveraged = AVERAGED_NAME.test(name) || metrics?.settingName?.test(name);
    return [name, isAveraged ? page.mean(name) : page.total(name)];
  });
  return Object.fromEntries(entries);
}
