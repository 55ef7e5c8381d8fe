import { isObject } from "@llmkit/core";
import type { RowFields } from "@llmkit/traces/rows";
import { badRow, quote } from "@llmkit/traces/rows";
import type { Message } from "../types.js";

/** What datasets call the user and the assistant. */
const USER_NAMES = ["human", "prompter"];
const ASSISTANT_NAMES = ["gpt", "chatgpt", "bing", "bard", "model", "bot"];

/** The roles that are neither user nor assistant: instructions, and tools' calls and answers. */
const OTHER_ROLES = /^(system|developer|observation|ipython|tool|function)/;

/** A row's conversation with OpenAI's roles, from `{role, content}` or ShareGPT's `{from, value}`. */
export function messagesOf(fields: RowFields): Message[] | undefined {
  const list = fields.list("messages");
  if (!list) return undefined;
  const messages = list.value.map((entry, index): Message => {
    const name = `${list.name}[${index}]`;
    if (!isObject(entry)) throw badRow(fields.row, `${name} must be an object, got ${quote(entry)}`);
    const { from, value, ...message } = entry;
    const speaker = message.role ?? from ?? (index % 2 === 0 ? "user" : "assistant");
    const content = message.content ?? value ?? null;
    const hasContent = typeof content === "string" || Array.isArray(content);
    const calls = toolCallsOf(message);
    if (typeof speaker !== "string" || !(hasContent || (content === null && calls))) {
      throw badRow(fields.row, `${name} must have a role and content`);
    }
    const role = roleOf(speaker);
    // ShareGPT's other fields, such as `markdown`, mean nothing to a server.
    return from === undefined || calls ? { ...message, role, content } : { role, content };
  });
  return withInferredRoles(messages);
}

function roleOf(speaker: string): string {
  const name = speaker.trim().toLowerCase();
  if (USER_NAMES.includes(name)) return "user";
  return ASSISTANT_NAMES.includes(name) ? "assistant" : name;
}

/** A message's calls of tools, in OpenAI's present form or its earlier one. */
export function toolCallsOf(message: object): unknown[] | undefined {
  const { tool_calls, function_call } = message as Record<string, unknown>;
  const calls = [tool_calls, function_call].flat().filter(Boolean);
  return calls.length > 0 ? calls : undefined;
}

/**
 * Datasets call the two speakers anything, such as "customer" and "agent". Where no name is known for the
 * user, the user is whoever is answered first. Where none is for the assistant, it is whoever answers the user.
 */
function withInferredRoles(messages: Message[]): Message[] {
  const speakers = messages.map(({ role }) => role).filter((role) => !OTHER_ROLES.test(role));
  const isUnknown = (speaker: string): boolean => speaker !== "user" && speaker !== "assistant";
  if (!speakers.some(isUnknown)) return messages;

  const answered = speakers.find((speaker, i) => isUnknown(speaker) && speakers[i + 1] === "assistant");
  const user = speakers.includes("user") ? "user" : (answered ?? speakers.find(isUnknown));
  const afterUser = speakers.slice(speakers.indexOf(user as string));
  const assistant = speakers.includes("assistant")
    ? "assistant"
    : afterUser.find((speaker) => speaker !== user);
  return messages.map((message) => {
    if (message.role === user) return { ...message, role: "user" };
    return message.role === assistant ? { ...message, role: "assistant" } : message;
  });
}
