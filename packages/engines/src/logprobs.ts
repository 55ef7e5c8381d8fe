// How an engine's own route gives the log-probabilities of its output.

/** One position of a reply. A token is named by its id, in the engine's own spelling. */
export interface TokenChoice {
  token: string;
  /** The natural logarithm of the probability of each likely token. */
  logprobs: Map<string, number>;
}

export interface EngineLogprobs {
  /** The request fields that ask for the `count` most likely tokens at each position of the output. */
  fields(count: number): Record<string, unknown>;
  /** Reads a reply that was not streamed. Gives no positions if it has no log-probabilities. */
  read(reply: Record<string, unknown>): TokenChoice[];
}

/** `candidates` are pairs of a token and its log-probability. A pair without a number is left out. */
export function tokenChoice(token: unknown, candidates: readonly (readonly unknown[])[]): TokenChoice {
  const logprobs = new Map<string, number>();
  for (const [candidate, logprob] of candidates) {
    if (typeof logprob === "number") logprobs.set(String(candidate), logprob);
  }
  return { token: String(token), logprobs };
}
