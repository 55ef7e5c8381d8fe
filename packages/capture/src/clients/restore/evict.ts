// Pushes a prompt out of the first cache tier, with other prompts that share no page with it.
import { Ledger } from "./ledger.js";
import type { ProbedServer } from "./server.js";

/** An LRU pool has lost a prompt once its own size has followed. The rest allows for pages that are partly filled. */
const POOL_MARGIN = 1.1;
/** With a few prompts in flight, a GPU does not wait for the client. */
const FILLERS_IN_FLIGHT = 4;
/** A slot gives up its prompt for one of any length, and short ones leave the second tier's room to the long one. */
const SLOT_FILLER_LINES = 8;
/** One round of the slots is enough on an idle server. The second allows for other clients. */
const SLOT_ROUNDS = 2;

export interface Eviction {
  prompts: number;
  tokens: number;
  /** Absent if what was sent must have evicted the prompt. Otherwise it says why that is not known. */
  doubt?: string;
}

/** Sends prompts until each of `slots` has taken one of them. */
export async function evictSlots(
  server: ProbedServer,
  slots: ReadonlySet<number>,
  slotCount: number,
): Promise<Eviction> {
  const holding = new Set(slots);
  const sent: Eviction = { prompts: 0, tokens: 0 };
  while (holding.size > 0 && sent.prompts < SLOT_ROUNDS * slotCount) {
    const { slot, promptTokens = 0 } = await server.fill(new Ledger(SLOT_FILLER_LINES).text);
    if (slot !== undefined) holding.delete(slot);
    sent.prompts++;
    sent.tokens += promptTokens;
  }
  if (holding.size === 0) return sent;
  return { ...sent, doubt: `none of ${sent.prompts} other prompts took the slot that held it` };
}

export interface PoolEvictionPlan {
  /** The size of the KV pool, if the server states it. */
  poolTokens?: number;
  /** The suite's choice of how much to send. */
  evictTokens?: number;
  /** The size of one prompt. */
  lineCount: number;
  promptTokens: number;
  onProgress(done: number, total: number): void;
}

/** Sends more new tokens than the pool holds. */
export async function evictPool(server: ProbedServer, plan: PoolEvictionPlan): Promise<Eviction> {
  const { poolTokens, lineCount, promptTokens } = plan;
  const total = plan.evictTokens ?? Math.ceil(POOL_MARGIN * (poolTokens ?? 0));
  const sent: Eviction = { prompts: 0, tokens: 0 };
  let inFlight = 0;
  const sendUntilDone = async (): Promise<void> => {
    while (sent.tokens + inFlight * promptTokens < total) {
      inFlight++;
      const answer = await server.fill(new Ledger(lineCount).text);
      inFlight--;
      sent.prompts++;
      sent.tokens += answer.promptTokens || promptTokens;
      plan.onProgress(Math.min(sent.tokens, total), total);
    }
  };
  await Promise.all(Array.from({ length: FILLERS_IN_FLIGHT }, sendUntilDone));

  if (poolTokens === undefined) {
    const advice = plan.evictTokens === undefined ? "; set evict-tokens above that size" : "";
    return { ...sent, doubt: `the server does not state the size of its KV pool${advice}` };
  }
  if (sent.tokens >= poolTokens) return sent;
  const doubt = `only ${sent.tokens} tokens followed it into a pool of ${poolTokens}; raise evict-tokens`;
  return { ...sent, doubt };
}
