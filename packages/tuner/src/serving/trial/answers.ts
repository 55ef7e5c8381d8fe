// Asks a trial's server the questions with known answers.
import { type Client, type ClientReply, holdsAnswer, knownQuestions, NO_THINKING } from "@llmkit/load";

const MAX_ANSWER_TOKENS = 32;

export interface Answers {
  /** The indexes of the questions that were answered rightly. */
  rightAnswers: number[];
  /** Why the request failed for a question that the defaults had answered. */
  failureMessage?: string;
}

/**
 * With `only`, which are the questions that the defaults knew, the others are not asked. Without it a failed request is
 * only an unknown answer, since some servers take nothing but streamed requests.
 */
export async function askKnownQuestions(client: Client, only?: readonly number[]): Promise<Answers> {
  const rightAnswers: number[] = [];
  for (const [index, { question, answer }] of knownQuestions.entries()) {
    if (only && !only.includes(index)) continue;
    const reply = await ask(client, question);
    if (reply.failure && only) {
      const failureMessage = `the request for a known answer failed: ${reply.failure.message}`;
      return { rightAnswers, failureMessage };
    }
    // A server that hangs would take the whole timeout for each of the other questions too.
    if (hasStalled(reply)) break;
    if ([answer].flat().some((each) => holdsAnswer(reply.text ?? "", each))) rightAnswers.push(index);
  }
  return { rightAnswers };
}

/** A base model has no chat template, so it is asked to complete a text instead. */
async function ask(client: Client, question: string): Promise<ClientReply> {
  const request = { maxTokens: MAX_ANSWER_TOKENS, stream: false };
  const chat = await client.send({
    ...request,
    prompt: [{ role: "user", content: question }],
    extraBody: NO_THINKING,
  });
  if (!chat.failure || hasStalled(chat)) return chat;
  return client.send({ ...request, prompt: `Question: ${question}\nAnswer:` });
}

function hasStalled({ failure }: ClientReply): boolean {
  return failure?.cause === "stall";
}
