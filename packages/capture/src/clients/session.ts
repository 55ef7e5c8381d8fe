import type { Masker } from "@llmkit/core";
import { findEngine } from "@llmkit/engines";
import type { Client, ClientReply, ClientRequest, TargetOptions } from "@llmkit/load";
import { buildCase, type Case, Distribution, timeMetric, type Warning } from "@llmkit/results";
import { percentile } from "@llmkit/stats";

export interface SessionSetup {
  client: Client;
  target: TargetOptions & { model?: string };
  /** The server was running before, so its cache may hold anything. */
  attached: boolean;
  /** The simulator stands in for the engine, so no pause is worth waiting for. */
  isSimulatedRun: boolean;
  seed: number;
  repeat: number;
  /** Makes this client's prompts unlike those of any other on the same server. */
  nonce: string;
  signal: AbortSignal;
  masker: Masker;
  onProgress(done: number, total?: number): void;
}

/** One client's turn on a server, and what it has produced so far. */
export class ClientSession {
  readonly setup: SessionSetup;
  /** The client's own file, and the JSONL beside a load's. */
  text = "";
  jsonl = "";
  readonly cases: Case[] = [];
  readonly warnings: Warning[] = [];
  /** Says what failed, where the client still ran to its end. */
  partialFailure?: string;

  constructor(setup: SessionSetup) {
    this.setup = setup;
  }

  /** Request fields that bypass the prefix cache, where the engine has any. */
  get noCacheFields(): Record<string, unknown> | undefined {
    return findEngine(this.setup.client.server.engine)?.noCacheFields;
  }

  /** Throws if the request fails. */
  async ask(request: ClientRequest): Promise<ClientReply> {
    const reply = await this.setup.client.send({ signal: this.setup.signal, ...request });
    if (!reply.failure) return reply;
    // A server that refuses the template's arguments is asked again without them.
    const { chat_template_kwargs: templateArgs, ...extraBody } = request.extraBody ?? {};
    if (templateArgs && reply.failure.message.includes("chat_template_kwargs")) {
      return this.ask({ ...request, extraBody });
    }
    throw new Error(`POST ${reply.path}: ${reply.failure.message}`);
  }

  print(text: string): void {
    this.text += `${this.setup.masker.mask(text)}\n`;
  }

  /** Only strings are masked, so that a short key cannot break the JSON. */
  printJson(value: unknown, indent?: number): void {
    this.text += `${JSON.stringify(this.setup.masker.maskStrings(value), null, indent)}\n`;
  }

  /** Adds a case to the result document, with the median of these times. */
  addTimes(name: string, metric: "ttft" | "e2e", timesMs: readonly number[], startedAt: Date): void {
    const distribution = new Distribution();
    for (const ms of timesMs) distribution.record(ms);
    const durationS = (Date.now() - startedAt.getTime()) / 1000;
    const built = buildCase({
      name,
      source: this.setup.client.server.simulated ? "simulated" : "measured",
      params: { case: name },
      settings: {},
      metrics: { [`${metric}_p50_ms`]: { ...timeMetric(metric, 50), primary: true } },
      measurements: [
        {
          startedAt,
          durationS,
          complete: true,
          values: {},
          distributions: { [`${metric}_ms`]: distribution },
        },
      ],
    });
    this.cases.push(built.case);
  }
}

export function firstTokenMs({ ttftMs, path }: ClientReply): number {
  if (ttftMs === undefined) throw new Error(`POST ${path}: the reply was not streamed, so it has no TTFT`);
  return roundToTenth(ttftMs);
}

export function roundToTenth(ms: number): number {
  return Math.round(10 * ms) / 10;
}

/** The median of times in tenths, without the rounding error of its last digits. */
export function medianMs(timesMs: number[]): number {
  return Number(percentile(timesMs, 50).toFixed(2));
}
