// A text file with one prompt on each line, in which quotes and commas are text.
import type { Header } from "./csv.js";
import { badRow, type DatasetRow, MAX_ROW_CHARS, ROW_TOO_LONG } from "./row.js";

/** Any text could pass for such a list, a table with unknown columns too, so the file's name has to say it. */
export function isTextFile(path: string): boolean {
  return /\.txt(\.gz)?$/i.test(path);
}

/** Whether a text file's first lines are prompts. `header` is the line that could be a table's header. */
export function isPromptList(lines: string[], header: Header | undefined): boolean {
  const isFilled = (line: string): boolean => line.trim() !== "";
  // Spreadsheets give tables with tabs the same ending.
  if (!header) return !lines.filter(isFilled).every((line) => line.trim().includes("\t"));
  if (header.line === lines.findIndex(isFilled) + 1) return false;
  // Further down, a line such as "Question" is a prompt, unless a table's row follows it.
  const next = lines.slice(header.line).find(isFilled);
  return !next?.includes(header.delimiter);
}

export async function* listRows(path: string, texts: AsyncIterable<string>): AsyncGenerator<DatasetRow> {
  let line = 1;
  let unfinished = "";
  const rowOf = (prompt: string): DatasetRow => ({ path, line, value: { prompt }, chars: prompt.length + 1 });
  for await (const text of texts) {
    const [continued, ...started] = text.split("\n");
    unfinished += continued;
    if (unfinished.length > MAX_ROW_CHARS) throw badRow({ path, line }, ROW_TOO_LONG);
    for (const next of started) {
      if (unfinished.trim() !== "") yield rowOf(unfinished);
      unfinished = next;
      line++;
    }
  }
  if (unfinished.trim() !== "") yield rowOf(unfinished);
}
