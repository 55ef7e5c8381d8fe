// A recorded conversation as pairs of a prompt and its reply, both as text.
import { isObject } from "@llmkit/core";
import type { Message } from "../types.js";
import { toolCallsOf } from "./messages.js";

export interface PromptAndReply {
  /** Undefined if the user's message is more than text, such as an image. */
  prompt: string | undefined;
  reply: string;
}

/** A call of a tool is what the model generated, as any other reply is. */
const REPLY_ROLES = /^(assistant|(function|tool)[_ -]?calls?)$/;

/** The first `count` user messages that were answered. */
export function pairsOf(messages: Message[], count: number): PromptAndReply[] {
  const pairs: PromptAndReply[] = [];
  let question: Message | undefined;
  for (const message of messages) {
    if (pairs.length === count) break;
    if (message.role === "user") {
      question = message;
    } else if (question && REPLY_ROLES.test(message.role)) {
      pairs.push({ prompt: promptText(question), reply: replyText(message) });
      question = undefined;
    }
  }
  return pairs;
}

function promptText({ content }: Message): string | undefined {
  const texts = [content].flat().map(textOfPart);
  return texts.includes(undefined) ? undefined : texts.join("");
}

function replyText(message: Message): string {
  const parts = [message.content ?? []].flat().map((part) => textOfPart(part) ?? JSON.stringify(part));
  const calls = (toolCallsOf(message) ?? []).map((call) =>
    JSON.stringify(isObject(call) ? (call.function ?? call) : call),
  );
  return [...parts, ...calls].join("");
}

function textOfPart(part: unknown): string | undefined {
  if (typeof part === "string") return part;
  return isObject(part) && typeof part.text === "string" ? part.text : undefined;
}
