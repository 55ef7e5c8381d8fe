import { z } from "zod";
import type { Fact, Kind } from "./kind.js";
import { count, parseJson, readOutput } from "./parse.js";
import { noThinking } from "./session.js";

const usage = z.object({ prompt_tokens: count, completion_tokens: count });
const replyCounts = z.union([
  z.object({ meta_info: usage }).transform((reply) => reply.meta_info),
  z.object({ usage }).transform((reply) => reply.usage),
  z.object({ tokens_evaluated: count, tokens_predicted: count }).transform((reply) => ({
    prompt_tokens: reply.tokens_evaluated,
    completion_tokens: reply.tokens_predicted,
  })),
]);

const routes = ["generate", "chat"];
const counts = ["prompt_tokens", "completion_tokens"] as const;

/** One completion and one chat reply, whole, to show their shape and their token counts. */
export const generate: Kind = {
  async run(session) {
    const question = { role: "user", content: "Which planet has the widest rings? Answer in one word." };
    for (const request of [
      { prompt: "The longest river in Africa", maxTokens: 12 },
      { prompt: [question], maxTokens: 64, extraBody: noThinking },
    ]) {
      const { path, body } = await session.ask({ ...request, stream: false });
      if (body === undefined)
        throw new Error(`POST ${path}: the reply was streamed, which was not asked for`);
      session.print(`POST ${path}`);
      session.printJson(body, 2);
    }
  },

  async read(path) {
    const blocks = (await readOutput(path)).split(/^[ \t]*POST \/.*$/m).slice(1);
    if (blocks.length !== routes.length)
      throw new Error(`it has ${blocks.length} of the ${routes.length} replies`);
    const facts = routes.flatMap((route, index) => {
      const json = blocks[index].slice(0, blocks[index].search(/^\}|\}\s*(?![\s\S])/m) + 1);
      const reply = parseJson(json, replyCounts, `the ${route} reply`);
      return counts.map((name): [string, Fact] => {
        // Both tools cut the completion at 12 tokens.
        const carriesOver = route === "generate" && name === "completion_tokens";
        return [`${route} ${name}`, { value: reply[name], needsSame: carriesOver ? [] : ["prompts"] }];
      });
    });
    return { facts };
  },

  names: () => ({ facts: routes.flatMap((route) => counts.map((name) => `${route} ${name}`)), timings: [] }),
};
