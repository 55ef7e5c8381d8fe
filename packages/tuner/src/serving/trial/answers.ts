// Asks a trial's server the questions with known answers.
import { type Client, type ClientReply, holdsAnswer, knownQuestions, NO_THINKING } from "@llmkit/load";
import type { Reference } from "../search/judge.js";

const MAX_ANSWER_TOKENS = 32;

export interface Answers {
  /** The indexes of the questions that were answered rightly. */
  rightAnswers: number[];
  /** Whether the chat route took every question. */
  hasChat: boolean;
  /** Why the request failed for a question that the defaults had answered. */
  failureMessage?: string;
}

/**
 * Once the defaults have run, only the questions that they knew are asked. Until then a failed request is only an
 * unknown answer, since some servers take nothing but streamed requests.
 */
export async function askKnownQuestions(client: Client, defaults?: Reference): Promise<Answers> {
  const answers: Answers = { rightAnswers: [], hasChat: true };
  const known = defaults?.rightAnswers;
  for (const [index, { question, answer }] of knownQuestions.entries()) {
    if (known && !known.includes(index)) continue;
    let reply = await askInChat(client, question);
    if (reply.failure) answers.hasChat = false;
    // A base model has no chat template. But where the defaults could chat, flags that break the route are at fault.
    const mayBeBaseModel = reply.failure && !hasStalled(reply) && !defaults?.hasChat;
    if (mayBeBaseModel) reply = await askToComplete(client, question);
    if (reply.failure && known) {
      return {
        ...answers,
        failureMessage: `the request for a known answer failed: ${reply.failure.message}`,
      };
    }
    // A server that hangs would take the whole timeout for each of the other questions too.
    if (hasStalled(reply)) break;
    if ([answer].flat().some((each) => holdsAnswer(reply.text ?? "", each))) answers.rightAnswers.push(index);
  }
  return answers;
}

function askInChat(client: Client, question: string): Promise<ClientReply> {
  return client.send({
    prompt: [{ role: "user", content: question }],
    maxTokens: MAX_ANSWER_TOKENS,
    stream: false,
    extraBody: NO_THINKING,
  });
}

function askToComplete(client: Client, question: string): Promise<ClientReply> {
  return client.send({
    prompt: `Question: ${question}\nAnswer:`,
    maxTokens: MAX_ANSWER_TOKENS,
    stream: false,
  });
}

function hasStalled({ failure }: ClientReply): boolean {
  return failure?.cause === "stall";
}
