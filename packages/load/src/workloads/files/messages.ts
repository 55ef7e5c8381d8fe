import { isObject } from "@llmkit/system";
import type { Message } from "../types.js";
import type { Fields } from "./fields.js";
import { badRow, quote } from "./row.js";

const ROLES = new Map([
  ["human", "user"],
  ...["gpt", "chatgpt", "bing", "bard", "model", "bot"].map((name) => [name, "assistant"] as const),
]);

/** A row's conversation with OpenAI's roles, from `{role, content}` or ShareGPT's `{from, value}`. */
export function messagesOf(fields: Fields): Message[] | undefined {
  const list = fields.list("messages");
  return list?.value.map((entry, index) => {
    const name = `${list.name}[${index}]`;
    if (!isObject(entry)) throw badRow(fields.row, `${name} must be an object, got ${quote(entry)}`);
    const { from, value, ...message } = entry;
    const speaker = message.role ?? from ?? (index % 2 === 0 ? "user" : "assistant");
    const content = message.content ?? value ?? null;
    const hasContent = typeof content === "string" || Array.isArray(content);
    if (typeof speaker !== "string" || !(hasContent || (content === null && message.tool_calls))) {
      throw badRow(fields.row, `${name} must have a role and content`);
    }
    const said = speaker.trim().toLowerCase();
    const role = ROLES.get(said) ?? said;
    // ShareGPT's other fields, such as `markdown`, mean nothing to a server.
    return from === undefined ? { ...message, role, content } : { role, content };
  });
}
