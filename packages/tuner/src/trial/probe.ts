// What a server that is ready must survive, and the load that measures its speed.
import { openClient, runServingBenchmark, type ServingBenchmarkOptions } from "@llmkit/load";
import type { Case } from "@llmkit/results";
import type { Subject } from "../engines/adapter.js";
import { engines } from "../engines/index.js";

// A cached prefix, or a template's tokens, must not keep the long prompt under the engine's threshold.
const SLACK_TOKENS = 32;
const BURST = { input: 256, output: 32 };
const SPEED = { input: 256, output: 128, requests: 3 };

export interface Target {
  baseUrl: string;
  apiKey?: string;
  signal: AbortSignal;
}

/** A request failed, and the log may yet say why. */
export class ProbeFailure extends Error {
  constructor(
    message: string,
    readonly outcome: "timeout" | "crashed" | "probe-refused",
  ) {
    super(message);
  }
}

/** The length that the long prompt should have, and the most that the pool and the context allow. */
export function promptLengths({ settings, model }: Subject, poolTokens: number, context = model.maxContext) {
  const needed = Math.max(settings.probeTokens ?? 0, engines[settings.engine].longPrompt(settings));
  const room = Math.max(1, Math.min(poolTokens, context ?? Infinity) - SLACK_TOKENS);
  return { needed, sent: Math.min(room, needed + SLACK_TOKENS) };
}

export class Probe {
  readonly #subject: Subject;
  readonly #target: Target;
  readonly #poolTokens: number;

  constructor(subject: Subject, target: Target, poolTokens: number) {
    this.#subject = subject;
    this.#target = target;
    this.#poolTokens = poolTokens;
  }

  /** What the server says of itself, for a log that does not. */
  async describe(): Promise<{ context?: number; poolTokens?: number; simulated: boolean }> {
    const client = await openClient(this.#target);
    const info = await client.get("/server_info").catch(() => "");
    const pool = /"max_total_num_tokens": ?(\d+)/.exec(info)?.[1];
    const { contextLength: context, simulated } = client.server;
    return { context, simulated, poolTokens: pool === undefined ? undefined : Number(pool) };
  }

  /** Gives the tokens that the server counted. */
  async sendLongPrompt(tokens: number, needed: number): Promise<number> {
    const send = async (length: number): Promise<number> =>
      (await this.#run({ randomInputLen: length, randomOutputLen: 4, numPrompts: 1 })).metrics.input_tokens
        .value;
    const counted = await send(tokens);
    // Without a /tokenize route, only the reply shows a tokenizer that joins words.
    return counted >= Math.min(needed, tokens)
      ? counted
      : send(Math.ceil((tokens * tokens) / Math.max(1, counted)));
  }

  /** As many requests at once as the server is to run. */
  async sendBurst(): Promise<void> {
    await this.#atConcurrency(this.#subject.settings.maxRunningRequests, BURST, {});
  }

  async measureSpeed(): Promise<Case[]> {
    const { maxRunningRequests, seed, repeat } = this.#subject.settings;
    const cases: Case[] = [];
    for (const concurrency of new Set([1, maxRunningRequests])) {
      const numPrompts = Math.max(SPEED.requests, concurrency);
      cases.push(await this.#atConcurrency(concurrency, SPEED, { seed, repeat, numPrompts }));
    }
    return cases;
  }

  /** The lengths shrink until the pool holds all the requests together. */
  #atConcurrency(
    concurrency: number,
    { input, output }: typeof BURST,
    more: ServingBenchmarkOptions,
  ): Promise<Case> {
    const each = Math.min(this.#poolTokens / concurrency, this.#subject.model.maxContext ?? Infinity);
    const scale = Math.min(1, (0.75 * each) / (input + output));
    const [randomInputLen, randomOutputLen] = [input, output].map((tokens) =>
      Math.max(4, Math.floor(scale * tokens)),
    );
    return this.#run({
      randomInputLen,
      randomOutputLen,
      maxConcurrency: concurrency,
      numPrompts: concurrency,
      ...more,
    });
  }

  async #run(load: ServingBenchmarkOptions): Promise<Case> {
    const { probeTimeoutMs: timeoutMs } = this.#subject.settings;
    const { cases, warnings, error } = await runServingBenchmark({
      ...{ randomRangeRatio: 1, warmupRequests: 0, sample: false, timeoutMs },
      ...this.#target,
      ...load,
    });
    const [failure] = cases[0]?.failures ?? [];
    // The benchmark goes on with another route when the engine's own fails, but a trial must not pass so.
    const rerouted = warnings.find(({ code }) => code === "route-refused");
    if (!failure && !error && !rerouted) return cases[0];
    const message = rerouted?.message ?? failure?.messages[0] ?? error?.message ?? "";
    const isRefusal = /(^|failed \()HTTP 4\d\d/.test(message);
    throw new ProbeFailure(
      `a request failed: ${message}`,
      isRefusal ? "probe-refused" : failure?.cause === "stall" ? "timeout" : "crashed",
    );
  }
}
