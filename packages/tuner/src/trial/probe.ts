// The requests that a ready server must survive, and the load that measures its speed.
import { openClient, runServingBenchmark, type ServingBenchmarkOptions } from "@llmkit/load";
import type { Case } from "@llmkit/results";
import { adapterOf } from "../engines/list.js";
import type { TuningSubject } from "../options.js";

/** Added to the long prompt, so that a cached prefix or a template cannot keep it under the engine's threshold. */
const SLACK_TOKENS = 32;
const LONG_PROMPT_OUTPUT_TOKENS = 4;

interface RequestLengths {
  input: number;
  output: number;
}

const BURST_LENGTHS: RequestLengths = { input: 256, output: 32 };
const SPEED_LENGTHS: RequestLengths = { input: 256, output: 128 };
const MIN_SPEED_REQUESTS = 3;
/** Requests that run together are shortened until they fill at most this share of the pool, but not below the minimum. */
const MAX_POOL_SHARE = 0.75;
const MIN_REQUEST_TOKENS = 4;

/** Starts the message of every `ProbeFailure`. In a saved trial, it tells a request's timeout from a start's. */
export const REQUEST_FAILED = "a request failed: ";
/** How the benchmark gives a 4xx status: first in a request's failure, or in brackets in a `route-refused` warning. */
const CLIENT_ERROR_STATUS = /(^|failed \()HTTP 4\d\d/;

export interface ProbeTarget {
  baseUrl: string;
  apiKey?: string;
  signal: AbortSignal;
}

/** A request failed. `outcome` holds unless the server's log shows a better cause. */
export class ProbeFailure extends Error {
  constructor(
    message: string,
    readonly outcome: "timeout" | "request-failed" | "probe-refused",
  ) {
    super(message);
  }
}

export interface LongPromptLengths {
  /** The length at which a prompt takes the most memory. */
  needed: number;
  /** The length to send, which the pool and the context may keep below `needed`. */
  sent: number;
}

export function longPromptLengths(
  { settings, model }: TuningSubject,
  poolTokens: number,
  contextTokens = model.maxContext,
): LongPromptLengths {
  const needed = Math.max(settings.probeTokens ?? 0, adapterOf(settings.engine).longPromptTokens(settings));
  const longestPossible = Math.max(1, Math.min(poolTokens, contextTokens ?? Infinity) - SLACK_TOKENS);
  return { needed, sent: Math.min(longestPossible, needed + SLACK_TOKENS) };
}

export class Probe {
  readonly #subject: TuningSubject;
  readonly #target: ProbeTarget;
  readonly #poolTokens: number;

  constructor(subject: TuningSubject, target: ProbeTarget, poolTokens: number) {
    this.#subject = subject;
    this.#target = target;
    this.#poolTokens = poolTokens;
  }

  /** What the server says of itself. */
  async describe(): Promise<{ contextTokens?: number; poolTokens?: number; simulated: boolean }> {
    const client = await openClient(this.#target);
    const adapter = adapterOf(this.#subject.settings.engine);
    return {
      contextTokens: client.server.contextLength,
      poolTokens: await adapter.readPoolTokens?.((path) => client.get(path)),
      simulated: client.server.simulated,
    };
  }

  /** Gives the tokens that the server counted in the prompt. */
  async sendLongPrompt({ needed, sent }: LongPromptLengths): Promise<number> {
    const counted = await this.#sendPrompt(sent);
    if (counted >= Math.min(needed, sent)) return counted;
    // Without a /tokenize route, only the reply shows that the tokenizer joins words. The prompt is then scaled up.
    return this.#sendPrompt(Math.ceil((sent * sent) / Math.max(1, counted)));
  }

  /** Sends as many requests at once as the server is to run. */
  async sendBurst(): Promise<void> {
    await this.#runTogether(this.#subject.settings.maxRunningRequests, BURST_LENGTHS, {});
  }

  async measureSpeed(): Promise<Case[]> {
    const { maxRunningRequests, seed, repeat } = this.#subject.settings;
    const cases: Case[] = [];
    for (const concurrency of new Set([1, maxRunningRequests])) {
      const numPrompts = Math.max(MIN_SPEED_REQUESTS, concurrency);
      cases.push(await this.#runTogether(concurrency, SPEED_LENGTHS, { seed, repeat, numPrompts }));
    }
    return cases;
  }

  async #sendPrompt(tokens: number): Promise<number> {
    const { metrics } = await this.#run({
      randomInputLen: tokens,
      randomOutputLen: LONG_PROMPT_OUTPUT_TOKENS,
      numPrompts: 1,
    });
    return metrics.input_tokens.value;
  }

  #runTogether(
    concurrency: number,
    { input, output }: RequestLengths,
    load: ServingBenchmarkOptions,
  ): Promise<Case> {
    const tokensPerRequest = Math.min(
      this.#poolTokens / concurrency,
      this.#subject.model.maxContext ?? Infinity,
    );
    const scale = Math.min(1, (MAX_POOL_SHARE * tokensPerRequest) / (input + output));
    return this.#run({
      randomInputLen: Math.max(MIN_REQUEST_TOKENS, Math.floor(scale * input)),
      randomOutputLen: Math.max(MIN_REQUEST_TOKENS, Math.floor(scale * output)),
      maxConcurrency: concurrency,
      numPrompts: concurrency,
      ...load,
    });
  }

  async #run(load: ServingBenchmarkOptions): Promise<Case> {
    const { cases, warnings, error } = await runServingBenchmark({
      randomRangeRatio: 1,
      warmupRequests: 0,
      sample: false,
      timeoutMs: this.#subject.settings.probeTimeoutMs,
      ...this.#target,
      ...load,
    });
    const [failure] = cases[0]?.failures ?? [];
    // The benchmark goes on with another route when the engine's own fails, but a trial must not pass that way.
    const rerouted = warnings.find(({ code }) => code === "route-refused");
    if (!failure && !error && !rerouted) return cases[0];

    const reason = rerouted?.message ?? failure?.messages[0] ?? error?.message ?? "";
    const message = REQUEST_FAILED + reason;
    if (CLIENT_ERROR_STATUS.test(reason)) throw new ProbeFailure(message, "probe-refused");
    throw new ProbeFailure(message, failure?.cause === "stall" ? "timeout" : "request-failed");
  }
}
