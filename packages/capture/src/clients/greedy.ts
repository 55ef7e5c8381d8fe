// Keeps greedy output token by token, so that a comparison can name the first token that changed.
import { z } from "zod";
import type { ProbeSettings } from "../suite/schema.js";
import { type Fact, type FileKind, numbered } from "./kind.js";
import { nonNegative, readRows } from "./parse.js";

const DEFAULT_PROMPTS = [
  "Photosynthesis is the process by which",
  "def fibonacci(n):\n    ",
  "1, 4, 9, 16, 25,",
  "Am Morgen fuhr der Zug nach",
];

const rowSchema = z.object({
  prompt: z.string(),
  text: z.string(),
  tokens: z.array(z.string()),
  /** Present only where the server sent several tokens as one piece. */
  token_counts: z.array(nonNegative).optional(),
});

export const greedy: FileKind<ProbeSettings["greedy"]> = {
  async run(session, { prompts = DEFAULT_PROMPTS, "max-tokens": maxTokens = 64 }) {
    const extraBody = session.noCacheFields;
    for (const prompt of prompts) {
      // A cached prompt can round differently from a new one. Where the cache cannot be avoided, it is always used.
      if (!extraBody) await session.ask({ prompt, maxTokens: 1, ignoreEos: true });
      const reply = await session.ask({ prompt, maxTokens, extraBody });
      const { text = "", eventTexts = [text], eventTokens = [] } = reply;
      if (session.setup.masker.mask(text) !== text) {
        // The secret could span pieces, where it would not be masked.
        session.printJson({ prompt, text, tokens: [] });
        continue;
      }
      const tokenCounts = eventTokens.every((tokens) => tokens === 1) ? undefined : eventTokens;
      session.printJson({ prompt, text, tokens: eventTexts, token_counts: tokenCounts });
    }
  },

  async read(path) {
    const rows = await readRows(path, "prompt", rowSchema);
    const facts = new Map<string, Fact>();
    for (const [index, row] of rows.entries()) {
      facts.set(`prompt ${index + 1}`, { value: row.prompt });
      facts.set(`output ${index + 1}`, outputFact(row));
    }
    return { facts };
  },

  names: ({ prompts = DEFAULT_PROMPTS }) => ({
    facts: [...numbered("prompt", prompts), ...numbered("output", prompts)],
    timings: [],
  }),
};

/** Only an output with nothing masked has its tokens, so a *** in such an output is the model's own. */
function outputFact({ text, tokens, token_counts }: z.output<typeof rowSchema>): Fact {
  if (tokens.join("") !== text) return { value: text, pieces: [] };
  const pieces = tokens.map((piece, index) => ({ text: piece, tokens: token_counts?.[index] ?? 1 }));
  return { value: text, pieces, form: "verbatim" };
}
