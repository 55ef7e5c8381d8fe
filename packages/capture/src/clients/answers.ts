// Asks questions with known answers, which catch a server that is fast and wrong.
import { z } from "zod";
import type { ProbeSettings } from "../suite/schema.js";
import { blindProbeWarning, type Fact, type FileKind, numbered } from "./kind.js";
import { readRows } from "./parse.js";
import { NO_THINKING } from "./session.js";

// These are easy enough for a very small model, so a wrong answer points at the server. No question holds its answer.
const DEFAULT_QUESTIONS: NonNullable<ProbeSettings["answers"]["questions"]> = [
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
/** How much of a reply a report shows beside an answer that changed. */
const REPLY_PREVIEW_CHARS = 120;

const THOUSANDS_MARK = /(?<=\d),(?=\d{3}\b)/g;
const NUMBER = String.raw`(?<![\p{L}\p{N}])-?\d+(\.\d+)*`;
/** These scripts put no spaces between words, so each of their characters counts as a word. */
const UNSPACED_CHARACTER = String.raw`[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]`;
const SPACED_WORD = String.raw`(?:(?!${UNSPACED_CHARACTER})[\p{L}\p{M}\p{N}])+`;
const WORD = new RegExp([NUMBER, UNSPACED_CHARACTER, SPACED_WORD, String.raw`\S`].join("|"), "gu");

const rowSchema = z.object({ question: z.string(), correct: z.boolean(), reply: z.string() });

export const answers: FileKind<ProbeSettings["answers"]> = {
  async run(session, { questions = DEFAULT_QUESTIONS, "max-tokens": maxTokens = 64 }) {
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

  names: ({ questions = DEFAULT_QUESTIONS }) => ({
    facts: ["correct", "questions", ...numbered("answer", questions)],
    timings: [],
  }),
};

/** Whether the reply, outside any reasoning, holds the answer as whole words: 4 is not in 14, 4.5 or -4. */
export function holdsAnswer(reply: string, answer: string): boolean {
  const withoutReasoning = reply.replace(/^.*<\/think>/s, "").replace(/<think>.*/s, "");
  return spacedWords(withoutReasoning).includes(spacedWords(answer));
}

/** The text's words in lower case, with a space before and after each. */
function spacedWords(text: string): string {
  const words = text.normalize("NFKC").toLowerCase().replace(THOUSANDS_MARK, "").match(WORD) ?? [];
  return ` ${words.join(" ")} `;
}
