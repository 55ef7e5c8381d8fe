// Saves one completion and one chat reply whole, to show their shape and their token counts.

import { NO_THINKING } from "@llmkit/load";
import { z } from "zod";
import type { Fact, FileKind } from "./kind.js";
import { nonNegative, parseJson, readOutput } from "./parse.js";

const ROUTES = ["generate", "chat"];
const COUNTS = ["prompt_tokens", "completion_tokens"] as const;
/** A reply's JSON ends at a brace that starts a line, or that ends the text. The Python kit's stderr may follow it. */
const JSON_END = /^\}|\}\s*(?![\s\S])/m;

const usageSchema = z.object({ prompt_tokens: nonNegative, completion_tokens: nonNegative });
/** Each request format has the token counts in a place of its own. */
const countsSchema = z.union([
  z.object({ meta_info: usageSchema }).transform((reply) => reply.meta_info),
  z.object({ usage: usageSchema }).transform((reply) => reply.usage),
  z.object({ tokens_evaluated: nonNegative, tokens_predicted: nonNegative }).transform((reply) => ({
    prompt_tokens: reply.tokens_evaluated,
    completion_tokens: reply.tokens_predicted,
  })),
]);

export const generate: FileKind = {
  async run(session) {
    const question = { role: "user", content: "Which planet has the widest rings? Answer in one word." };
    const requests = [
      { prompt: "The longest river in Africa", maxTokens: 12 },
      { prompt: [question], maxTokens: 64, extraBody: NO_THINKING },
    ];
    for (const request of requests) {
      const { path, body } = await session.ask({ ...request, stream: false });
      if (body === undefined) {
        throw new Error(`POST ${path}: the reply was streamed, which was not asked for`);
      }
      session.print(`POST ${path}`);
      session.printJson(body, 2);
    }
  },

  async read(path) {
    const replies = (await readOutput(path)).split(/^[ \t]*POST \/.*$/m).slice(1);
    if (replies.length !== ROUTES.length) {
      throw new Error(`it has ${replies.length} of the ${ROUTES.length} replies`);
    }
    const facts = new Map<string, Fact>();
    for (const [index, route] of ROUTES.entries()) {
      const json = replies[index].slice(0, replies[index].search(JSON_END) + 1);
      const counts = parseJson(json, countsSchema, `the ${route} reply`);
      for (const name of COUNTS) {
        // llmkit and the Python kit have different prompts, but both cut the completion at 12 tokens.
        const isSameInKit = route === "generate" && name === "completion_tokens";
        facts.set(`${route} ${name}`, { value: counts[name], needsSame: isSameInKit ? [] : ["prompts"] });
      }
    }
    return { facts };
  },

  names: () => ({ facts: ROUTES.flatMap((route) => COUNTS.map((name) => `${route} ${name}`)), timings: [] }),
};
