// Reads what a client wrote. The Python kit's files also hold the client's stderr, after its output.
import { MIB, readTextFile } from "@llmkit/core";
import { z } from "zod";

const MAX_BYTES = 64 * MIB;

export const nonNegative: z.ZodNumber = z.number().min(0);

/** The text with plain line ends. Throws the client's own failure, if the file ends with one. */
export async function readOutput(path: string): Promise<string> {
  const text = (await readTextFile(path, MAX_BYTES)).replace(/\r+\n?/g, "\n");
  const trimmed = text.trimEnd();
  const lastLine = trimmed.slice(trimmed.lastIndexOf("\n") + 1);
  if (lastLine.startsWith('{"failed":')) {
    throw new Error(parseJson(lastLine, z.object({ failed: z.string() }), "its last line").failed);
  }
  if (lastLine === "") throw new Error("the file is empty");
  return text;
}

/** The JSON lines that have `key`. Throws if there is none, or if any JSON line is cut off. */
export async function readRows<Schema extends z.ZodType>(
  path: string,
  key: string,
  schema: Schema,
): Promise<z.output<Schema>[]> {
  const lines = (await readOutput(path)).split("\n");
  const rows: z.output<Schema>[] = [];
  for (const [index, line] of lines.entries()) {
    if (!line.trimStart().startsWith("{")) continue;
    const where = `line ${index + 1}`;
    if (key in parseJson(line, z.looseObject({}), where)) rows.push(parseJson(line, schema, where));
  }
  if (rows.length === 0) throw new Error(`it has no line with "${key}"`);
  return rows;
}

/** `where` names the text in an error, such as "line 3". */
export function parseJson<Schema extends z.ZodType>(
  text: string,
  schema: Schema,
  where: string,
): z.output<Schema> {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    throw new Error(`${where} is not whole JSON`);
  }
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  throw new Error(`${where} has no valid ${result.error.issues[0].path.join(".") || "content"}`);
}
