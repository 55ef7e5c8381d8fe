// Gathers the server's side of one repeat: its samples, its own account, the energy, and the limit that it met.
import { isLoopback } from "@llmkit/core";
import type { Sample, ServerLimit, ServingValues } from "@llmkit/results";
import type { Session } from "../benchmark/session.js";
import type { RequestRecord } from "../metrics/record.js";
import type { RepeatFigures, Tally } from "../metrics/tally.js";
import { type Account, accountOf } from "./account.js";
import { energyOf } from "./energy.js";
import { findLimit } from "./limit.js";
import { Overlap } from "./overlap.js";
import { Sampler } from "./sampler.js";

export interface ServerSide {
  samples?: Sample[];
  account?: Account;
  limit?: ServerLimit;
  values: ServingValues;
}

export class ServerWatch {
  readonly sampler?: Sampler;
  readonly #session: Session;
  readonly #overlap = new Overlap();

  constructor(session: Session) {
    this.#session = session;
    if (session.settings.sample) this.sampler = new Sampler(session.target, session.engine?.metrics);
  }

  add(record: RequestRecord): void {
    this.#overlap.add(record);
  }

  /** `isCutShort` says that requests were still in flight when the repeat ended. */
  async finish(tally: Tally, { values, durationS }: RepeatFigures, isCutShort: boolean): Promise<ServerSide> {
    const { settings, target, server, serverSettings, engine } = this.#session;
    const { completed, failed, input, output } = tally.totals;
    const { noInputCount, noOutputCount } = tally.anomalies;
    const isOnlyClient = (settings.ranks?.rankInfo.size ?? 1) === 1;
    const isWhole = isOnlyClient && !isCutShort && failed + noInputCount + noOutputCount === 0;

    const sampled = await this.sampler?.stop(output);
    const counts = { requests: completed, inputTokens: input, outputTokens: output, durationS, isWhole };
    const account = sampled && accountOf(sampled, counts);
    const hasOwnLoadOnly = isOnlyClient && account?.coverage !== "shared";
    // This machine's GPUs say nothing of a server that runs elsewhere.
    const isLocal = isLoopback(target.endpoint.host) && !server.simulated;
    const energy =
      sampled && isLocal && hasOwnLoadOnly
        ? energyOf(sampled.during, values.output_tokens_per_s, serverSettings.gpus)
        : {};

    // The replies' overlap is that of the server's batch only if they are all of it, and came as they were made.
    const showsBatch = hasOwnLoadOnly && tally.distributions.ttft_ms.count > 0 && !tally.isBuffered;
    const limit = showsBatch
      ? findLimit({ tally, plateau: this.#overlap.plateau, durationS, account, serverSettings, engine })
      : undefined;
    return { samples: sampled?.samples, account, limit, values: { ...account?.values, ...energy } };
  }
}
