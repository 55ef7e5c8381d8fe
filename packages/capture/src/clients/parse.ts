// Reading what a client wrote. The original's files also hold the client's stderr, after its output.
import { readTextFile } from "@llmkit/core";
import { z } from "zod";

const MAX_BYTES = 64 * 2 ** 20;

export const count: z.ZodNumber = z.number().min(0);

/** The text with plain line ends. Throws the client's own failure, if it ended with one. */
export async function readOutput(path: string): Promise<string> {
  const text = (await readTextFile(path, MAX_BYTES)).replace(/\r+\n?/g, "\n");
  const last = text.trimEnd().slice(text.trimEnd().lastIndexOf("\n") + 1);
  if (last.startsWith('{"failed":'))
    throw new Error(parseJson(last, z.object({ failed: z.string() }), "its last line").failed);
  if (last === "") throw new Error("the file is empty");
  return text;
}

/** The JSON lines that have the key `mark`. Throws unless there is one, and all are whole. */
export async function readRows<Schema extends z.ZodType>(
  path: string,
  mark: string,
  schema: Schema,
): Promise<z.output<Schema>[]> {
  const rows = (await readOutput(path)).split("\n").flatMap((line, index) => {
    if (!line.trimStart().startsWith("{")) return [];
    const where = `line ${index + 1}`;
    return mark in parseJson(line, z.looseObject({}), where) ? [parseJson(line, schema, where)] : [];
  });
  if (rows.length === 0) throw new Error(`it has no line with "${mark}"`);
  return rows;
}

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
