// The tools that a chat row offers. A server writes them into the prompt, and they are often most of it.
import { isObject } from "@llmkit/core";
import { type FieldName, parseOrKeep, type RowFields } from "@llmkit/traces/rows";

type Definition = Record<string, unknown>;

/** The row's tools as fields of a request, in OpenAI's present form or its earlier one. */
export function toolFieldsOf(fields: RowFields): Record<string, unknown> | undefined {
  const tools = definitionsIn(fields, "tools");
  if (tools) return { tools: tools.map(withType), tool_choice: jsonIn(fields, "toolChoice") };
  const functions = definitionsIn(fields, "functions");
  return functions && { functions, function_call: jsonIn(fields, "functionCall") };
}

/** A field of the same name may be a mere label, such as a list of the tools' names. */
function definitionsIn(fields: RowFields, name: FieldName): Definition[] | undefined {
  const value = jsonIn(fields, name);
  return Array.isArray(value) && value.length > 0 && value.every(isObject) ? value : undefined;
}

function jsonIn(fields: RowFields, name: FieldName): unknown {
  const value = fields.get(name)?.value;
  return typeof value === "string" ? parseOrKeep(value) : value;
}

/** Training sets list bare functions, which a server refuses. */
function withType(tool: Definition): Definition {
  return "type" in tool ? tool : { type: "function", function: tool.function ?? tool };
}
