// Questions with known answers, which catch a server that is fast and wrong.

/** These are easy enough for a very small model, so a wrong answer points at the server. No question holds its answer. */
export const knownQuestions: { question: string; answer: string | string[] }[] = [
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

/** Request fields that keep a reasoning model from spending its few tokens on thought. */
export const NO_THINKING: Record<string, unknown> = { chat_template_kwargs: { enable_thinking: false } };

const THOUSANDS_MARK = /(?<=\d),(?=\d{3}\b)/g;
const NUMBER = String.raw`(?<![\p{L}\p{N}])-?\d+(\.\d+)*`;
/** These scripts put no spaces between words, so each of their characters counts as a word. */
const UNSPACED_CHARACTER = String.raw`[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]`;
const SPACED_WORD = String.raw`(?:(?!${UNSPACED_CHARACTER})[\p{L}\p{M}\p{N}])+`;
const WORD = new RegExp([NUMBER, UNSPACED_CHARACTER, SPACED_WORD, String.raw`\S`].join("|"), "gu");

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
