// A server's token events differ only in their strings and numbers. Recognising one by a pattern made from an
// earlier one costs a fraction of parsing it, and anything else, such as a finish reason, fails to match.

const MAX_SHAPES = 4;
// Bounds the time spent on a server whose events have no steady shape.
const MAX_LESSONS = 32;
const MAX_LESSON_BYTES = 4096;

const CHUNK_START = "\r\ndata: ";
const CHUNK_END = "\n\n\r\n";

const PIECES = /("(?:[^"\\]|\\.)*")(\s*:\s*)?|(\[[\d,\s]*\])|(-?\d[\d.eE+-]*)|[\s\S]/g;
const SOME_TEXT = String.raw`"(?!")[^"\\\r\n]*(?:\\.[^"\\\r\n]*)*"`;
const literally = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

export class Shapes {
  readonly #patterns: RegExp[] = [];
  #lessons = 0;

  /** The running count in an event of a known shape: -1 if the shape has none, undefined if it is unknown. */
  recognize(data: string): number | undefined {
    for (const pattern of this.#patterns) {
      const match = pattern.exec(data);
      if (match) return match.length > 1 ? Number(match[1]) : -1;
    }
    return undefined;
  }

  /** The same for a read that is exactly one HTTP chunk of one event, as most are. */
  recognizeChunk(bytes: string): number | undefined {
    const dataAt = bytes.indexOf(CHUNK_START) + CHUNK_START.length;
    if (!bytes.endsWith(CHUNK_END)) return undefined;
    const size = bytes.length - dataAt + "data: ".length - "\r\n".length;
    if (hexAtStart(bytes, dataAt - CHUNK_START.length) !== size) return undefined;
    return this.recognize(bytes.slice(dataAt, -CHUNK_END.length));
  }

  /** `data` must be valid JSON that carries output and nothing else of note. `countKey` names its running count. */
  learn(data: string, countKey?: string): void {
    if (
      this.#patterns.length >= MAX_SHAPES ||
      this.#lessons++ >= MAX_LESSONS ||
      data.length > MAX_LESSON_BYTES ||
      data.includes("\n")
    )
      return;
    let key = "";
    let counts = 0;
    const source = data.replace(PIECES, (piece, text, colon, numbers, number) => {
      if (colon) key = text.slice(1, -1);
      // An empty string stays empty, so that an event with output never passes for one without, or the reverse.
      else if (text && text !== '""') return SOME_TEXT;
      else if (numbers) return String.raw`\[[\d, ]*\]`;
      else if (number && key !== countKey) return String.raw`[\d.eE+-]+`;
      else if (number) {
        counts++;
        return String.raw`(\d{1,9})`;
      }
      return literally(piece);
    });
    if (counts === (countKey === undefined ? 0 : 1)) this.#patterns.push(new RegExp(`^${source}$`));
  }
}

/** The first `length` characters as a hexadecimal number; NaN if they are not one. */
function hexAtStart(bytes: string, length: number): number {
  let value = length > 0 ? 0 : Number.NaN;
  for (let at = 0; at < length; at++) {
    const code = bytes.charCodeAt(at);
    const lower = code | 32;
    if (code >= 48 && code <= 57) value = value * 16 + code - 48;
    else if (lower >= 97 && lower <= 102) value = value * 16 + lower - 87;
    else return Number.NaN;
  }
  return value;
}
