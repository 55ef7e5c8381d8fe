import { z } from "zod";
import type { ProbeSettings } from "../suite/schema.js";
import type { Kind } from "./kind.js";
import { count, readRows } from "./parse.js";

const PROMPT = "Explain step by step why batching requests raises the throughput of a language model server.";

/** Whether one greedy request always gives the same text, alone and beside others. */
export const determinism: Kind<ProbeSettings["determinism"]> = {
  async run(session, { rounds = 5, "max-tokens": maxTokens = 128, "batch-size": batchSize = 16 }) {
    const ask = async (): Promise<string> =>
      (await session.ask({ prompt: PROMPT, maxTokens, stream: false })).text ?? "";
    // A cold round can differ from a warm one, and only the first run on a lasting server would have one.
    if (session.setup.attached) await ask();
    const [alone, batched]: string[][] = [[], []];
    for (let round = 1; round <= rounds; round++) {
      alone.push(await ask());
      session.printJson({ mode: "alone", round, text: alone.at(-1) });
    }
    for (let round = 1; round <= rounds; round++) {
      const fillers = Array.from({ length: batchSize - 1 }, (_, index) =>
        session.ask({
          prompt: `Story ${round}.${index} is about a lighthouse.`,
          maxTokens: 2 * maxTokens,
          ignoreEos: true,
          stream: false,
        }),
      );
      const [, text] = await Promise.all([Promise.all(fillers), ask()]);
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
    const [summary] = (
      await readRows(path, "summary", z.object({ distinct_alone: count, rounds: count }))
    ).slice(-1);
    return {
      facts: [
        ["distinct_alone", { value: summary.distinct_alone, needsSame: ["prompts", "start"] }],
        ["rounds", { value: summary.rounds }],
      ],
    };
  },

  names: () => ({ facts: ["distinct_alone", "rounds"], timings: [] }),
};
