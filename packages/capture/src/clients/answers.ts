// Asks questions with known answers, which catch a server that is fast and wrong.
import { holdsAnswer, knownQuestions, NO_THINKING } from "@llmkit/load";
import { z } from "zod";
import type { ProbeSettings } from "../suite/schema.js";
import { blindProbeWarning, type Fact, type FileKind, numbered } from "./kind.js";
import { readRows } from "./parse.js";

/** How much of a reply a report shows beside an answer that changed. */
const REPLY_PREVIEW_CHARS = 120;

const rowSchema = z.object({ question: z.string(), correct: z.boolean(), reply: z.string() });

export const answers: FileKind<ProbeSettings["answers"]> = {
  async run(session, { questions = knownQuestions, "max-tokens": maxTokens = 64 }) {
    let correctCount = 0;
    for (const { question, answer } of questions) {
      const prompt = [{ role: "user", content: question }];
      const extraBody = { ...NO_THINKING, ...session.noCacheFields };
      const { text: reply = "" } = await session.ask({ prompt, maxTokens, stream: false, extraBody });
      const expected = [answer].flat();
      const correct = expected.some((each) => holdsAnswer(reply, each));
      if (correct) correctCount++;
      session.printJson({ question, expected, correct, reply });
    }
    session.printJson({ summary: true, correct: correctCount, questions: questions.length });
  },

  async read(path) {
    const rows = await readRows(path, "question", rowSchema);
    const correctCount = rows.filter(({ correct }) => correct).length;
    const facts = new Map<string, Fact>();
    facts.set("correct", { value: correctCount, mayGrow: true });
    facts.set("questions", { value: rows.length });
    for (const [index, { question, correct, reply }] of rows.entries()) {
      const detail = `${question} ${JSON.stringify(reply.slice(0, REPLY_PREVIEW_CHARS))}`;
      facts.set(`answer ${index + 1}`, { value: correct, mayGrow: true, partOf: "correct", detail });
    }
    if (correctCount > 0) return { facts };
    const message = `none of the ${rows.length} answers is right, so a worse server would not show`;
    return { facts, warnings: [blindProbeWarning(message)] };
  },

  names: ({ questions = knownQuestions }) => ({
    facts: ["correct", "questions", ...numbered("answer", questions)],
    timings: [],
  }),
};
