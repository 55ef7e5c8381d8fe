// The probe's view of a server: whole replies, with what the engine says of their tokens and of its cache.
import { isObject } from "@llmkit/core";
import { type Engine, findEngine, type JsonObject, type TierTokens, type TokenChoice } from "@llmkit/engines";
import type { ClientSession } from "../session.js";

/** Enough for a code and its space, even at one token a digit. */
const ANSWER_TOKENS = 7;
/** The most that OpenAI's completions allow. */
const TOP_LOGPROBS = 5;

export interface Answer {
  text: string;
  /** Empty where the server gives no log-probabilities. */
  choices: TokenChoice[];
  promptTokens?: number;
  cachedTokens?: number;
  /** Those of the cached tokens that came from below the first tier, where the server says. */
  lowerTierTokens?: number;
  slot?: number;
}

export class ProbedServer {
  private readonly engine?: Engine;
  private logprobFields?: JsonObject;

  /** Every request carries `rankFields`. */
  constructor(
    private readonly session: ClientSession,
    private readonly rankFields?: JsonObject,
  ) {
    this.engine = findEngine(session.setup.client.server.engine);
    this.logprobFields = this.engine?.logprobs?.fields(TOP_LOGPROBS);
  }

  /** The first request. It also finds out whether the server refuses log-probabilities, as one that speculates may. */
  async askFirst(prompt: string): Promise<Answer> {
    try {
      return await this.ask(prompt);
    } catch (error) {
      if (!this.logprobFields) throw error;
      this.logprobFields = undefined;
      return this.ask(prompt);
    }
  }

  ask(prompt: string): Promise<Answer> {
    return this.send(prompt, ANSWER_TOKENS, this.logprobFields);
  }

  /** Puts a prompt into the cache. */
  fill(prompt: string): Promise<Answer> {
    return this.send(prompt, 1);
  }

  /** As `ask`, and also reads the tier from the server's counters if only they tell it. */
  async askWithTier(prompt: string): Promise<Answer> {
    const before = await this.readCounters();
    const answer = await this.ask(prompt);
    const after = await this.readCounters();
    if (!before || !after) return answer;
    const cachedTokens = answer.cachedTokens ?? 0;
    const first = after.first - before.first;
    const lower = after.lower - before.lower;
    // Counters that grew by another amount lag behind, or hold other clients' hits too.
    return first + lower === cachedTokens ? { ...answer, lowerTierTokens: lower } : answer;
  }

  private async readCounters(): Promise<TierTokens | undefined> {
    const read = this.engine?.cacheTiers?.inMetrics;
    if (!read) return undefined;
    const { client, signal } = this.session.setup;
    return read(await client.get("/metrics", signal).catch(() => ""));
  }

  private async send(prompt: string, maxTokens: number, fields?: JsonObject): Promise<Answer> {
    const extraBody = { ...this.rankFields, ...fields };
    const reply = await this.session.ask({ prompt, maxTokens, ignoreEos: true, stream: false, extraBody });
    const body = isObject(reply.body) ? reply.body : {};
    const { cacheTiers, logprobs } = this.engine ?? {};
    return {
      text: reply.text ?? "",
      choices: logprobs?.read(body) ?? [],
      promptTokens: reply.inputTokens,
      cachedTokens: reply.cachedTokens,
      lowerTierTokens: cacheTiers?.inReply?.(body)?.lower,
      slot: cacheTiers?.slotOf?.(body),
    };
  }
}
