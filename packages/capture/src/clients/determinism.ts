// Checks whether one greedy request always gives the same text, alone and in a batch with others.
import { z } from "zod";
import type { ProbeSettings } from "../suite/schema.js";
import { blindProbeWarning, type Fact, type FileKind } from "./kind.js";
import { nonNegative, readRows } from "./parse.js";

const PROMPT = "Explain step by step why batching requests raises the throughput of a language model server.";

const roundSchema = z.object({ mode: z.string(), text: z.string() });
const summarySchema = z.object({ distinct_alone: nonNegative, rounds: nonNegative });

export const determinism: FileKind<ProbeSettings["determinism"]> = {
  async run(session, { rounds = 5, "max-tokens": maxTokens = 128, "batch-size": batchSize = 16 }) {
    // Some models end at once after a prompt with no template, and empty replies would always agree.
    const ask = async (): Promise<string> =>
      (await session.ask({ prompt: PROMPT, maxTokens, ignoreEos: true, stream: false })).text ?? "";
    // A cold round can differ from a warm one, and on a running server only the first check would have one.
    if (session.setup.attached) await ask();

    const alone: string[] = [];
    for (let round = 1; round <= rounds; round++) {
      const text = await ask();
      alone.push(text);
      session.printJson({ mode: "alone", round, text });
    }

    const batched: string[] = [];
    for (let round = 1; round <= rounds; round++) {
      // The other requests are longer, so that the batch stays full until the probe's own has ended.
      const others = Array.from({ length: batchSize - 1 }, (_, index) =>
        session.ask({
          prompt: `Story ${round}.${index} is about a lighthouse.`,
          maxTokens: 2 * maxTokens,
          ignoreEos: true,
          stream: false,
        }),
      );
      const [text] = await Promise.all([ask(), ...others]);
      batched.push(text);
      session.printJson({ mode: `in-batch-of-${batchSize}`, round, text, same_as_alone: text === alone[0] });
    }
    session.printJson({
      summary: true,
      distinct_alone: new Set(alone).size,
      distinct_in_batch: new Set(batched).size,
      in_batch_matching_alone: batched.filter((text) => text === alone[0]).length,
      rounds,
    });
  },

  async read(path) {
    const summaries = await readRows(path, "summary", summarySchema);
    const summary = summaries[summaries.length - 1];
    const facts = new Map<string, Fact>();
    facts.set("distinct_alone", { value: summary.distinct_alone, needsSame: ["prompts", "start"] });
    facts.set("rounds", { value: summary.rounds });
    const rounds = await readRows(path, "mode", roundSchema).catch(() => []);
    const isBlind = rounds.length > 0 && rounds.every(({ text }) => text.trim() === "");
    if (!isBlind) return { facts };
    return {
      facts,
      warnings: [blindProbeWarning("every reply is empty, so replies that vary would not show")],
    };
  },

  names: () => ({ facts: ["distinct_alone", "rounds"], timings: [] }),
};
