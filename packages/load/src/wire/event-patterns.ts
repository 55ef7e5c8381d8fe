// Recognises a server's token events without parsing their JSON.
//
// The token events of one server differ only in their strings and numbers. So an event that was parsed once is turned
// into a regular expression, with a wildcard for each string and number, and a capture for the running token count.
// Matching it costs a fraction of JSON.parse. Any other event, such as one with a finish reason, fails to match and
// is parsed.

const MAX_PATTERNS = 4;
/** Bounds the time spent on a server whose events have no steady shape. */
const MAX_LEARN_ATTEMPTS = 32;
const MAX_LEARNED_EVENT_BYTES = 4096;

/** What `recognize` gives for a known event that has no running count. */
const NO_COUNT = -1;

/** An HTTP chunk that holds one event is its size in hexadecimal, `CHUNK_START`, the event's data and `CHUNK_END`. */
const CHUNK_START = "\r\ndata: ";
const CHUNK_END = "\n\n\r\n";
/** The chunk's size counts these bytes beside the data. */
const EVENT_FRAME_BYTES = "data: \n\n".length;

/** Captures a string and the colon that makes it a key, a list of whole numbers, or a number. */
const JSON_TOKEN = /("(?:[^"\\]|\\.)*")(\s*:\s*)?|(\[[\d,\s]*\])|(-?\d[\d.eE+-]*)|[\s\S]/g;
const ANY_NONEMPTY_STRING = String.raw`"(?!")[^"\\\r\n]*(?:\\.[^"\\\r\n]*)*"`;
const ANY_INTEGER_LIST = String.raw`\[[\d, ]*\]`;
const ANY_NUMBER = String.raw`[\d.eE+-]+`;
const CAPTURED_COUNT = String.raw`(\d{1,9})`;

const DIGIT_0 = 48;
const DIGIT_9 = 57;
const LETTER_A = 97;
const LETTER_F = 102;
const LOWER_CASE_BIT = 32;

export class EventPatterns {
  readonly #patterns: RegExp[] = [];
  #learnAttempts = 0;

  /** The running count in an event that matches a pattern, or -1 if it has none. Undefined if none matches. */
  recognize(data: string): number | undefined {
    for (const pattern of this.#patterns) {
      const match = pattern.exec(data);
      if (match) return match.length > 1 ? Number(match[1]) : NO_COUNT;
    }
    return undefined;
  }

  /** As `recognize`, for a read that is exactly one HTTP chunk of one event, as most reads are. */
  recognizeChunk(bytes: string): number | undefined {
    if (!bytes.endsWith(CHUNK_END)) return undefined;
    const sizeDigits = bytes.indexOf(CHUNK_START);
    const dataStart = sizeDigits + CHUNK_START.length;
    const dataEnd = bytes.length - CHUNK_END.length;
    if (hexAtStart(bytes, sizeDigits) !== dataEnd - dataStart + EVENT_FRAME_BYTES) return undefined;
    return this.recognize(bytes.slice(dataStart, dataEnd));
  }

  /** `data` must be valid JSON that carries output and nothing else of note. `countKey` names its running count. */
  learn(data: string, countKey?: string): void {
    if (this.#patterns.length >= MAX_PATTERNS || this.#learnAttempts >= MAX_LEARN_ATTEMPTS) return;
    this.#learnAttempts++;
    if (data.length > MAX_LEARNED_EVENT_BYTES || data.includes("\n")) return;

    let key = "";
    let captures = 0;
    const source = data.replace(JSON_TOKEN, (token, string, colon, integerList, number) => {
      if (colon) {
        key = string.slice(1, -1);
        return escapeRegExp(token);
      }
      // An empty string stays empty, so that an event with output never passes for one without, or the reverse.
      if (string && string !== '""') return ANY_NONEMPTY_STRING;
      if (integerList) return ANY_INTEGER_LIST;
      if (!number) return escapeRegExp(token);
      if (key !== countKey) return ANY_NUMBER;
      captures++;
      return CAPTURED_COUNT;
    });
    const expectedCaptures = countKey === undefined ? 0 : 1;
    if (captures === expectedCaptures) this.#patterns.push(new RegExp(`^${source}$`));
  }
}

// @llmkit/core has this too, but every sending thread would then have to load that package.
function escapeRegExp(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

/** The first `length` characters as a hexadecimal number, or NaN if they are not one. */
function hexAtStart(bytes: string, length: number): number {
  let value = length > 0 ? 0 : Number.NaN;
  for (let at = 0; at < length; at++) {
    const code = bytes.charCodeAt(at);
    const lowerCase = code | LOWER_CASE_BIT;
    if (code >= DIGIT_0 && code <= DIGIT_9) value = value * 16 + code - DIGIT_0;
    else if (lowerCase >= LETTER_A && lowerCase <= LETTER_F) value = value * 16 + lowerCase - LETTER_A + 10;
    else return Number.NaN;
  }
  return value;
}
