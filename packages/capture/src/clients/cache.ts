// Checks that the prefix cache serves a long system prompt. It sends the prompt unchanged, with a new id before it,
// and with a new id after it. A working cache serves all of the first and the last, and none of the second.
import { createHash } from "node:crypto";
import { percentile } from "@llmkit/stats";
import { z } from "zod";
import type { ProbeSettings } from "../suite/schema.js";
import { blindProbeWarning, type Fact, type FileKind, latency, type Timing } from "./kind.js";
import { nonNegative, readRows } from "./parse.js";
import { type ClientSession, firstTokenMs, medianMs } from "./session.js";

const STABLE_CASE = "stable-system-prompt";
const SYSTEM_PROMPTS: Record<string, (rules: string, id: string) => string> = {
  [STABLE_CASE]: (rules) => rules,
  "id-at-start": (rules, id) => `${id}\n${rules}`,
  "id-at-end": (rules, id) => `${rules}\n${id}`,
};
const CASES = Object.keys(SYSTEM_PROMPTS);
const WARM_UPS = 2;
const ID_LENGTH = 32;

// A template's opening is always cached, and a prompt's last block and the question never are. For the Python kit's
// prompt of 2,999 tokens, these two give the kit's own limits: under 50, and over 2,900.
const NONE_CACHED_BELOW = 50;
const ALL_CACHED_WITHIN = 99;

interface Round {
  case: string;
  round: number;
  ttft_ms: number;
  prompt_tokens: number | null;
  cached_tokens: number | null;
}

const summarySchema = z.object({
  summary: z.string(),
  median_ttft_ms: nonNegative,
  median_cached_tokens: nonNegative.nullable(),
  prompt_tokens: nonNegative.nullable(),
});

export const cache: FileKind<ProbeSettings["cache-experiment"]> = {
  async run(session, { rounds = 5, rules: ruleCount = 160 }) {
    const rules = Array.from(
      { length: ruleCount },
      (_, index) => `Rule ${index + 1}: keep each reply short, and give the source of every figure.`,
    ).join("\n");
    for (let warmUp = 0; warmUp < WARM_UPS; warmUp++) await askWith(session, "Be brief.");

    const summaries: object[] = [];
    for (const name of CASES) {
      const startedAt = new Date();
      const all = await runRounds(session, name, rules, rounds);
      // The stable prompt's first round is what fills the cache.
      const counted = name === STABLE_CASE ? all.slice(1) : all;
      const times = counted.map((round) => round.ttft_ms);
      summaries.push({
        summary: name,
        median_ttft_ms: medianMs(times),
        min_ttft_ms: Math.min(...times),
        max_ttft_ms: Math.max(...times),
        median_cached_tokens: medianCachedTokens(counted),
        prompt_tokens: all[0].prompt_tokens,
      });
      session.addTimes(name, "ttft", times, startedAt);
    }
    for (const summary of summaries) session.printJson(summary);
  },

  async read(path) {
    const rows = await readRows(path, "summary", summarySchema);
    const summaries = CASES.map((name) => {
      const row = rows.findLast(({ summary }) => summary === name);
      if (!row) throw new Error(`it has no summary of ${name}`);
      return row;
    });
    const stablePromptTokens = summaries[0].prompt_tokens ?? Infinity;
    const facts = new Map<string, Fact>();
    const timings = new Map<string, Timing>();
    for (const { summary: name, median_cached_tokens: cached, prompt_tokens, median_ttft_ms } of summaries) {
      const detail = cached === null ? "not reported" : `${cached} of ${prompt_tokens} tokens`;
      facts.set(`${name} cached`, { value: cachedExtent(cached ?? 0, stablePromptTokens), detail });
      timings.set(`${name} ttft_p50_ms`, latency(median_ttft_ms));
    }
    if (summaries.some((row) => row.median_cached_tokens !== null)) return { facts, timings };
    const message = "the server reports no cached tokens, so a lost cache would not show";
    return { facts, timings, warnings: [blindProbeWarning(message)] };
  },

  names: () => ({
    facts: CASES.map((name) => `${name} cached`),
    timings: CASES.map((name) => `${name} ttft_p50_ms`),
  }),
};

async function runRounds(
  session: ClientSession,
  name: string,
  rules: string,
  count: number,
): Promise<Round[]> {
  const rounds: Round[] = [];
  for (let round = 1; round <= count; round++) {
    const hash = createHash("sha256").update(`${session.setup.nonce} ${name} ${round}`).digest("hex");
    const reply = await askWith(session, SYSTEM_PROMPTS[name](rules, hash.slice(0, ID_LENGTH)));
    const row: Round = {
      case: name,
      round,
      ttft_ms: firstTokenMs(reply),
      prompt_tokens: reply.inputTokens ?? null,
      cached_tokens: reply.cachedTokens ?? null,
    };
    rounds.push(row);
    session.printJson(row);
  }
  return rounds;
}

function askWith(session: ClientSession, systemPrompt: string): ReturnType<ClientSession["ask"]> {
  const prompt = [
    { role: "system", content: systemPrompt },
    { role: "user", content: "Which rule comes first?" },
  ];
  return session.ask({ prompt, maxTokens: 16 });
}

/** Gives null if no round has a count. Some servers leave the count out when it is 0. */
function medianCachedTokens(rounds: Round[]): number | null {
  if (rounds.every((round) => round.cached_tokens === null)) return null;
  const counts = rounds.map((round) => round.cached_tokens ?? 0);
  return percentile(counts, 50);
}

function cachedExtent(cachedTokens: number, promptTokens: number): "none" | "part" | "all" {
  if (cachedTokens < NONE_CACHED_BELOW) return "none";
  return cachedTokens > promptTokens - ALL_CACHED_WITHIN ? "all" : "part";
}
