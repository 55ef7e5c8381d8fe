import { isObject } from "@llmkit/core";

const MAX_DEPTH = 16;

/** The tokens of a value that fits the plain keywords of a `response_format`, if it has a schema. */
export function jsonAnswer(responseFormat: unknown): string[] | undefined {
  const wrapper = isObject(responseFormat) ? responseFormat.json_schema : undefined;
  if (!isObject(wrapper)) return undefined;
  const json = JSON.stringify(exampleOf(wrapper.schema, 0), null, 1);
  // Each word is one token, with the whitespace before it.
  return json.match(/\s*\S+/g) ?? undefined;
}

function exampleOf(schema: unknown, depth: number): unknown {
  if (!isObject(schema) || depth > MAX_DEPTH) return null;
  if ("const" in schema) return schema.const;
  if (Array.isArray(schema.enum)) return schema.enum[0] ?? null;
  if (isObject(schema.properties)) {
    const properties = Object.entries(schema.properties);
    return Object.fromEntries(properties.map(([name, inner]) => [name, exampleOf(inner, depth + 1)]));
  }
  switch (String(schema.type)) {
    case "string":
      return "simulated";
    case "integer":
    case "number":
      return schema.minimum ?? schema.maximum ?? 0;
    case "boolean":
      return true;
    case "array":
      return [];
    case "object":
      return {};
    default:
      return null;
  }
}
