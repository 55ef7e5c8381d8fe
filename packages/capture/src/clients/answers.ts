import { z } from "zod";
import type { ProbeSettings } from "../suite/schema.js";
import { type Fact, type Kind, numbered } from "./kind.js";
import { readRows } from "./parse.js";
import { noThinking } from "./session.js";

// Easy enough for a very small model, so that a wrong answer points at the server. No question holds its answer.
const builtIn: NonNullable<ProbeSettings["answers"]["questions"]> = [
  { question: "What is the capital of France?", answer: "Paris" },
  { question: "What is the capital of Japan?", answer: "Tokyo" },
  { question: "What is 2 + 2?", answer: ["4", "four"] },
  { question: "How many days are in a week?", answer: ["7", "seven"] },
  { question: "Which planet do humans live on?", answer: "Earth" },
  { question: "What is the opposite of hot?", answer: "cold" },
  { question: "Who wrote Romeo and Juliet?", answer: "Shakespeare" },
  { question: "What is the largest ocean?", answer: "Pacific" },
  { question: "What is the chemical symbol for gold?", answer: "Au" },
  { question: "Which language do most people speak in Brazil?", answer: "Portuguese" },
];

const row = z.object({ question: z.string(), correct: z.boolean(), reply: z.string() });

/** Whether the reply, outside any reasoning, holds the answer as whole words: 4 is not in 14, 4.5 or -4. */
export function holdsAnswer(reply: string, answer: string): boolean {
  const words = (text: string): string =>
    text
      .normalize("NFKC")
      .toLowerCase()
      .replace(/(?<=\d),(?=\d{3}\b)/g, "")
      .match(
        /(?<![\p{L}\p{N}])-?\d+(\.\d+)*|[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]|(?:(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}])[\p{L}\p{M}\p{N}])+|\S/gu,
      )
      ?.join(" ") ?? "";
  const said = reply.replace(/^.*<\/think>/s, "").replace(/<think>.*/s, "");
  return ` ${words(said)} `.includes(` ${words(answer)} `);
}

/** Questions with known answers, which a server that is fast and wrong gets wrong. */
export const answers: Kind<ProbeSettings["answers"]> = {
  async run(session, { questions = builtIn, "max-tokens": maxTokens = 64 }) {
    let right = 0;
    for (const { question, answer } of questions) {
      const prompt = [{ role: "user", content: question }];
      const extraBody = { ...noThinking, ...session.uncached };
      const { text: reply = "" } = await session.ask({ prompt, maxTokens, stream: false, extraBody });
      const expected = [answer].flat();
      const correct = expected.some((each) => holdsAnswer(reply, each));
      if (correct) right++;
      session.printJson({ question, expected, correct, reply });
    }
    session.printJson({ summary: true, correct: right, questions: questions.length });
  },

  async read(path) {
    const rows = await readRows(path, "question", row);
    const right = rows.filter(({ correct }) => correct).length;
    const each = rows.map(({ question, correct, reply }, index): [string, Fact] => [
      `answer ${index + 1}`,
      {
        value: correct,
        mayGrow: true,
        partOf: "correct",
        detail: `${question} ${JSON.stringify(reply.slice(0, 120))}`,
      },
    ]);
    const blind = {
      code: "blind-probe",
      message: `none of the ${rows.length} answers is right, so a worse server would not show`,
    };
    return {
      facts: [["correct", { value: right, mayGrow: true }], ["questions", { value: rows.length }], ...each],
      notes: right === 0 ? [blind] : [],
    };
  },

  names: ({ questions = builtIn }) => ({
    facts: ["correct", "questions", ...numbered("answer", questions)],
    timings: [],
  }),
};
