import { z } from "zod";
import type { ProbeSettings } from "../suite/schema.js";
import { type Fact, type Kind, numbered, type Piece } from "./kind.js";
import { count, readRows } from "./parse.js";

const builtIn = [
  "Photosynthesis is the process by which",
  "def fibonacci(n):\n    ",
  "1, 4, 9, 16, 25,",
  "Am Morgen fuhr der Zug nach",
];

const row = z.object({
  prompt: z.string(),
  text: z.string(),
  tokens: z.array(z.string()),
  /** Only where the server sent several tokens as one piece. */
  token_counts: z.array(count).optional(),
});

/** Greedy output, kept token by token to compare with the baseline's. */
export const greedy: Kind<ProbeSettings["greedy"]> = {
  async run(session, { prompts = builtIn, "max-tokens": maxTokens = 64 }) {
    const extraBody = session.uncached;
    for (const prompt of prompts) {
      // A cached prompt can round differently from a new one. Where the cache cannot be avoided, it is always used.
      if (!extraBody) await session.ask({ prompt, maxTokens: 1, ignoreEos: true });
      const {
        text = "",
        eventTexts = [text],
        eventTokens = [],
      } = await session.ask({ prompt, maxTokens, extraBody });
      const token_counts = eventTokens.every((tokens) => tokens === 1) ? undefined : eventTokens;
      // A secret could span pieces.
      const isClean = session.setup.masker.mask(text) === text;
      session.printJson({
        prompt,
        text,
        ...(isClean ? { tokens: eventTexts, token_counts } : { tokens: [] }),
      });
    }
  },

  async read(path) {
    const facts = (await readRows(path, "prompt", row)).flatMap(
      ({ prompt, text, tokens, token_counts }, index): [string, Fact][] => {
        const pieces: Piece[] = tokens.map((piece, at) => ({ text: piece, tokens: token_counts?.[at] ?? 1 }));
        // Only an output with nothing masked has its tokens, so a *** in such a one is the model's own.
        const isVerbatim = tokens.join("") === text;
        const output: Fact = isVerbatim
          ? { value: text, pieces, form: "verbatim" }
          : { value: text, pieces: [] };
        return [
          [`prompt ${index + 1}`, { value: prompt }],
          [`output ${index + 1}`, output],
        ];
      },
    );
    return { facts };
  },

  names: ({ prompts = builtIn }) => ({
    facts: [...numbered("prompt", prompts), ...numbered("output", prompts)],
    timings: [],
  }),
};
