// The long prompt: a list of lockers with random codes. A question asks for one code, which only that line can tell,
// so the answer of a model that can copy depends on the pages that hold the line.
import { createHash, randomBytes } from "node:crypto";

const NAME_LETTERS = 5;
const LETTERS = "abcdefghijklmnopqrstuvwxyz";
const MIN_CODE = 100_000;
const CODES = 900_000;
const ID_BYTES = 8;

export interface Question {
  /** One of the ledger's lines, up to its code. */
  opening: string;
  /** Counted from 1. */
  line: number;
  code: string;
}

/** Each ledger has the same lockers, with codes that no cache has seen, not even a disk that an earlier run filled. */
export class Ledger {
  /** It opens the text, so that two ledgers share no page. */
  readonly id: string = randomBytes(ID_BYTES).toString("hex");
  readonly text: string;

  constructor(readonly lineCount: number) {
    const lines = Array.from(
      { length: lineCount },
      (_, index) => `${openingOf(index)} ${this.codeOf(index)}.\n`,
    );
    this.text = `${this.id}\n${lines.join("")}`;
  }

  /** Up to `count` questions, about lines that are evenly spread. */
  questions(count: number): Question[] {
    const length = Math.min(count, this.lineCount);
    return Array.from({ length }, (_, position) => {
      const index = Math.floor((position * this.lineCount) / length);
      return { opening: openingOf(index), line: index + 1, code: this.codeOf(index) };
    });
  }

  promptFor({ opening }: Question): string {
    return `${this.text}${opening}`;
  }

  private codeOf(index: number): string {
    return String(MIN_CODE + (digestOf(`${this.id} ${index}`).readUInt32BE() % CODES));
  }
}

function openingOf(index: number): string {
  const bytes = digestOf(String(index)).subarray(0, NAME_LETTERS);
  const name = Array.from(bytes, (byte) => LETTERS[byte % LETTERS.length]).join("");
  return `The code of locker ${name} is`;
}

function digestOf(text: string): Buffer {
  return createHash("sha256").update(text).digest();
}
