// A server's token events differ only in their strings and numbers. Recognising one by a pattern made from an
// earlier one costs a fraction of parsing it, and anything else, such as a finish reason, fails to match.

const MAX_SHAPES = 4;
// Bounds the time spent on a server whose events have no steady shape.
const MAX_LESSONS = 32;
const MAX_LESSON_BYTES = 4096;

const PIECES = /("(?:[^"\\]|\\.)*")(\s*:\s*)?|(\[[\d,\s]*\])|(-?\d[\d.eE+-]*)|[\s\S]/g;
const SOME_TEXT = String.raw`"(?!")[^"\\]*(?:\\.[^"\\]*)*"`;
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

  /** `data` must be valid JSON that carries output and nothing else of note. `countKey` names its running count. */
  learn(data: string, countKey?: string): void {
    if (
      this.#patterns.length >= MAX_SHAPES ||
      this.#lessons++ >= MAX_LESSONS ||
      data.length > MAX_LESSON_BYTES
    )
      return;
    let key = "";
    let counts = 0;
    const source = data.replace(PIECES, (piece, text, colon, numbers, number) => {
      if (colon) key = text.slice(1, -1);
      // An empty string stays empty, so that an event with output never passes for one without, or the reverse.
      else if (text && text !== '""') return SOME_TEXT;
      else if (numbers) return String.raw`\[[\d,\s]*\]`;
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
