// Asks a trial's server the questions with known answers.
import { type Client, holdsAnswer, knownQuestions, NO_THINKING } from "@llmkit/load";

const MAX_ANSWER_TOKENS = 32;

/** Gives the indexes of the questions that were answered rightly. With `only`, the others are not asked. */
export async function askKnownQuestions(client: Client, only?: readonly number[]): Promise<number[]> {
  const rightAnswers: number[] = [];
  for (const [index, { question, answer }] of knownQuestions.entries()) {
    if (only && !only.includes(index)) continue;
    const reply = await ask(client, question);
    if ([answer].flat().some((each) => holdsAnswer(reply, each))) rightAnswers.push(index);
  }
  return rightAnswers;
}

/** A base model has no chat template, so it is asked to complete a text instead. */
async function ask(client: Client, question: string): Promise<string> {
  const request = { maxTokens: MAX_ANSWER_TOKENS, stream: false };
  const chat = await client.send({
    ...request,
    prompt: [{ role: "user", content: question }],
    extraBody: NO_THINKING,
  });
  const reply = chat.failure
    ? await client.send({ ...request, prompt: `Question: ${question}\nAnswer:` })
    : chat;
  return reply.text ?? "";
}
