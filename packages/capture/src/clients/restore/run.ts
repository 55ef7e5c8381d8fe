// Asks questions about a long prompt, evicts it from the first tier, and asks them again. The first question restores
// the pages, and the others read them. The replies to compare with are first-tier hits, because a cold prefill takes
// another path through the kernels and rounds differently.
import { findEngine } from "@llmkit/engines";
import type { ProbeSettings } from "../../suite/schema.js";
import type { ClientSession } from "../session.js";
import { differenceOf } from "./difference.js";
import { evictPool, evictSlots } from "./evict.js";
import { Ledger, type Question } from "./ledger.js";
import { type AnswerRow, minHitTokens, type Summary } from "./rows.js";
import { type Answer, ProbedServer } from "./server.js";

/** Well above the 256 tokens under which SGLang and LMCache do not load a prefix from storage. */
const DEFAULT_PROMPT_TOKENS = 2048;
/** This asks about each 64 tokens of the default prompt, which is a common size of a page. */
const DEFAULT_QUESTIONS = 32;
/** Eight steps of a bf16 logit between 16 and 32. */
const DEFAULT_LOGPROB_TOLERANCE = 1;
/** A ledger this short fits any context, and shows how many tokens a line takes. */
const SAMPLE_LINES = 8;

export async function runRestore(
  session: ClientSession,
  settings: ProbeSettings["kv-restore"],
): Promise<void> {
  const { client, onProgress } = session.setup;
  const { questions: questionCount = DEFAULT_QUESTIONS } = settings;
  const tolerance = settings["logprob-tolerance"] ?? DEFAULT_LOGPROB_TOLERANCE;
  const giveUp = (reason: string): void => session.printJson({ summary: true, not_probed: reason });

  const {
    kvTokens,
    contextLength,
    maxRunning = 1,
    dataParallelSize: ranks = 1,
  } = await client.readSettings();
  const rankFields = ranks > 1 ? findEngine(client.server.engine)?.pinToRank?.(0).fields : undefined;
  if (ranks > 1 && !rankFields) {
    return giveUp(`each of the ${ranks} data-parallel ranks has its own cache; start the server with one`);
  }
  const server = new ProbedServer(session, rankFields);
  const poolTokens = kvTokens && Math.floor(kvTokens / ranks);

  const sample = await server.askFirst(new Ledger(SAMPLE_LINES).text);
  if (!sample.promptTokens) return giveUp("the server reports no token counts");
  const wantedTokens = settings["prompt-tokens"] ?? defaultPromptTokens(contextLength, poolTokens);
  const ledger = new Ledger(Math.ceil((wantedTokens * SAMPLE_LINES) / sample.promptTokens));
  const questions = ledger.questions(questionCount);

  const firstPrompt = ledger.promptFor(questions[0]);
  const cold = await server.ask(firstPrompt);
  const before: Answer[] = [];
  for (const question of questions.slice(1)) before.push(await server.ask(ledger.promptFor(question)));
  // The first question goes last, so that it is the very prompt that a slot saves.
  before.unshift(await server.askWithTier(firstPrompt));
  const { promptTokens = wantedTokens, cachedTokens: firstTierTokens } = before[0];
  if (firstTierTokens === undefined) return giveUp(noCachedTokensReason(session));

  const slots = new Set([cold, ...before].flatMap(({ slot }) => slot ?? []));
  const eviction =
    slots.size > 0
      ? await evictSlots(server, slots, maxRunning)
      : await evictPool(server, {
          poolTokens,
          evictTokens: settings["evict-tokens"],
          lineCount: ledger.lineCount,
          promptTokens,
          onProgress,
        });

  const restored = await server.askWithTier(firstPrompt);
  const minTokens = minHitTokens(promptTokens, firstTierTokens);
  // A server that keeps nothing in its first tier restored the earlier replies too. Only the cold one is then sound.
  const wereRestored = slots.size > 1 || (before[0].lowerTierTokens ?? 0) >= minTokens;
  const references = wereRestored ? before.with(0, cold) : before;
  for (const [index, question] of questions.entries()) {
    const after = index === 0 ? restored : await server.ask(ledger.promptFor(question));
    // Once the server has computed the prompt again, no later reply reads a restored page.
    if ((after.cachedTokens ?? 0) < minTokens) break;
    session.printJson(answerRow(question, references[index], after, tolerance));
  }

  const summary: Summary = {
    summary: true,
    ledger: ledger.id,
    prompt_tokens: promptTokens,
    // Some servers leave out a count of 0.
    cold_cached_tokens: cold.cachedTokens ?? 0,
    first_tier_cached_tokens: firstTierTokens,
    cached_tokens: restored.cachedTokens ?? 0,
    lower_tier_tokens: restored.lowerTierTokens ?? null,
    eviction,
    references_were_restored: wereRestored,
    cold_matches_first_tier: cold.text === before[0].text,
    depends_on_ledger: await dependsOnLedger(server, questions, before, tolerance),
  };
  session.printJson(summary);
}

/** The estimate of a line's tokens is rough, so the prompt takes only half of what the server allows. */
function defaultPromptTokens(contextLength = Infinity, poolTokens = Infinity): number {
  return Math.min(DEFAULT_PROMPT_TOKENS, contextLength / 2, poolTokens / 2);
}

function noCachedTokensReason({ setup }: ClientSession): string {
  const flag = findEngine(setup.client.server.engine)?.cacheTiers?.reportingFlag;
  return `the server reports no cached tokens${flag ? `; start it with ${flag}` : ""}`;
}

function answerRow({ line, code }: Question, before: Answer, after: Answer, tolerance: number): AnswerRow {
  return {
    line,
    code,
    before: before.text,
    after: after.text,
    recalled: before.text.includes(code),
    ...differenceOf(before, after, tolerance),
  };
}

/** The control, which shows that the check can fail: it must reject a reply that was made without the ledger. */
async function dependsOnLedger(
  server: ProbedServer,
  questions: readonly Question[],
  before: readonly Answer[],
  tolerance: number,
): Promise<boolean> {
  for (const [index, { opening }] of questions.entries()) {
    const { difference } = differenceOf(before[index], await server.ask(opening), tolerance);
    if (difference === "beyond-rounding" || difference === "unexplained") return true;
  }
  return false;
}
