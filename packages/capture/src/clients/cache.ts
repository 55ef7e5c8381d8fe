import { createHash } from "node:crypto";
import { percentile } from "@llmkit/stats";
import { z } from "zod";
import type { ProbeSettings } from "../suite/schema.js";
import { duration, type Kind, type Reading } from "./kind.js";
import { count, readRows } from "./parse.js";
import { firstTokenMs } from "./session.js";

const STABLE = "stable-system-prompt";
const systemPrompts: Record<string, (rules: string, id: string) => string> = {
  [STABLE]: (rules) => rules,
  "id-at-start": (rules, id) => `${id}\n${rules}`,
  "id-at-end": (rules, id) => `${rules}\n${id}`,
};
const cases = Object.keys(systemPrompts);

// A template's opening is always shared, and a prompt's last block and the question never are.
// For the original's 2,999 tokens these are its limits: under 50, and over 2,900.
const NONE_BELOW = 50;
const MOST_UNCACHED = 99;

const summaryRow = z.object({
  summary: z.string(),
  median_ttft_ms: count,
  median_cached_tokens: count.nullable(),
  prompt_tokens: count.nullable(),
});

/** Whether the prefix cache serves a long system prompt, with an id before it or after it. */
export const cache: Kind<ProbeSettings["cache-experiment"]> = {
  async run(session, { rounds = 5, rules = 160 }) {
    const text = Array.from(
      { length: rules },
      (_, index) => `Rule ${index + 1}: keep each reply short, and give the source of every figure.`,
    ).join("\n");
    const ask = (system: string) => {
      const prompt = [
        { role: "system", content: system },
        { role: "user", content: "Which rule comes first?" },
      ];
      return session.ask({ prompt, maxTokens: 16 });
    };
    for (const _ of [1, 2]) await ask("Be brief.");

    const summaries = [];
    for (const name of cases) {
      const startedAt = new Date();
      const rows = [];
      for (let round = 1; round <= rounds; round++) {
        const id = createHash("sha256")
          .update(`${session.setup.nonce} ${name} ${round}`)
          .digest("hex")
          .slice(0, 32);
        const reply = await ask(systemPrompts[name](text, id));
        const [prompt_tokens, cached_tokens] = [reply.inputTokens ?? null, reply.cachedTokens ?? null];
        rows.push({ case: name, round, ttft_ms: firstTokenMs(reply), prompt_tokens, cached_tokens });
        session.printJson(rows.at(-1));
      }
      // Its first round is what fills the cache.
      const counted = name === STABLE ? rows.slice(1) : rows;
      const times = counted.map((row) => row.ttft_ms);
      const isReported = counted.some((row) => row.cached_tokens !== null);
      summaries.push({
        summary: name,
        median_ttft_ms: Number(percentile(times, 50).toFixed(2)),
        min_ttft_ms: Math.min(...times),
        max_ttft_ms: Math.max(...times),
        median_cached_tokens: isReported
          ? percentile(
              counted.map((row) => row.cached_tokens ?? 0),
              50,
            )
          : null,
        prompt_tokens: rows[0].prompt_tokens,
      });
      session.addTimes(name, "ttft", times, startedAt);
    }
    for (const summary of summaries) session.printJson(summary);
  },

  async read(path) {
    const rows = await readRows(path, "summary", summaryRow);
    const summaries = cases.map((name) => {
      const row = rows.findLast(({ summary }) => summary === name);
      if (!row) throw new Error(`it has no summary of ${name}`);
      return row;
    });
    const whole = summaries[0].prompt_tokens ?? Infinity;
    const reading: Required<Omit<Reading, "isEmpty">> = { facts: [], timings: [], notes: [] };
    for (const { summary, median_cached_tokens: cached, prompt_tokens, median_ttft_ms } of summaries) {
      const value =
        (cached ?? 0) < NONE_BELOW ? "none" : (cached ?? 0) > whole - MOST_UNCACHED ? "all" : "part";
      const detail = cached === null ? "not reported" : `${cached} of ${prompt_tokens} tokens`;
      reading.facts.push([`${summary} cached`, { value, detail }]);
      reading.timings.push([`${summary} ttft_p50_ms`, duration(median_ttft_ms)]);
    }
    if (summaries.every((row) => row.median_cached_tokens === null)) {
      reading.notes.push({
        code: "blind-probe",
        message: "the server reports no cached tokens, so a lost cache would not show",
      });
    }
    return reading;
  },

  names: () => ({
    facts: cases.map((name) => `${name} cached`),
    timings: cases.map((name) => `${name} ttft_p50_ms`),
  }),
};
