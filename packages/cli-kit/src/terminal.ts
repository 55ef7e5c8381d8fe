import { createRequire } from "node:module";
import { Masker } from "@llmkit/core";
import type * as Progress from "cli-progress";

/** Without a terminal, progress is a line for each tenth of the work, and comes no more often than this. */
const LINE_EVERY_MS = 2000;

export interface Output extends NodeJS.WritableStream {
  isTTY?: boolean;
}

/**
 * Results go to `out`; progress, notes, warnings and errors to `err`. Nothing is coloured.
 * All of it passes through the masker.
 */
export class Terminal {
  /** Knows the secrets that this command was given. Files are masked with it too. */
  readonly masker: Masker;
  readonly #out: Output;
  readonly #err: Output;
  readonly #now: () => number;
  #bar?: Progress.SingleBar;
  #statusShown = false;
  #rank?: number;
  #lastLine = { text: "", at: -Infinity, tenth: 0 };

  constructor(
    out: Output,
    err: Output,
    masker: Masker = new Masker(),
    now: () => number = () => performance.now(),
  ) {
    this.masker = masker;
    this.#out = out;
    this.#err = err;
    this.#now = now;
  }

  /** A launcher joins all ranks' output. So errors and warnings name their rank, and only rank 0 shows more than errors. */
  speakAs(rank: number): void {
    this.#rank = rank;
  }

  /** Lines of results for people. */
  print(lines: readonly string[]): void {
    if (this.#showsOnlyErrors) return;
    this.write(lines.map((line) => `${this.#clean(line)}\n`).join(""));
  }

  /** A document for programs. It must be made from masked data, since only known secrets are masked here. */
  write(text: string): void {
    this.settle();
    this.#out.write(this.masker.maskValues(text));
  }

  writeJson(data: unknown): void {
    this.write(`${JSON.stringify(this.masker.maskData(data), null, 2)}\n`);
  }

  /** A stack trace, which keeps its lines. */
  trace(text: string): void {
    this.settle();
    this.#err.write(`${this.masker.mask(text)}\n`);
  }

  note(line: string): void {
    const named =
      this.#rank === undefined ? line : line.replace(/^(warning|error): /, `$&rank ${this.#rank}: `);
    if (this.#showsOnlyErrors && !line.startsWith("error: ")) return;
    this.settle();
    this.#err.write(`${this.#clean(named)}\n`);
  }

  /** Call with `done` at 0 to start. */
  progress(label: string, done: number, total: number): void {
    if (this.#showsOnlyErrors) return;
    if (this.#err.isTTY) {
      this.#drawBar(label, done, total);
      return;
    }
    if (done === 0) {
      this.#lastLine = { text: "", at: this.#now(), tenth: 0 };
      return;
    }
    const tenth = Math.floor((10 * done) / total);
    if (tenth === this.#lastLine.tenth || this.#now() - this.#lastLine.at < LINE_EVERY_MS) return;
    this.#lastLine = { text: "", at: this.#now(), tenth };
    this.note(`${label}: ${done}/${total}`);
  }

  /** A line that replaces itself on a terminal. Elsewhere it is printed when it changes. */
  status(line: string): void {
    if (this.#showsOnlyErrors) return;
    if (this.#err.isTTY) {
      this.#err.write(`\r${this.#clean(line)}\x1b[K`);
      this.#statusShown = true;
    } else if (line !== this.#lastLine.text) {
      this.#lastLine.text = line;
      this.note(line);
    }
  }

  /** Ends the bar or status line, so that the next output starts on a clean line. */
  settle(): void {
    this.#bar?.stop();
    this.#bar = undefined;
    if (this.#statusShown) this.#err.write("\n");
    this.#statusShown = false;
  }

  get #showsOnlyErrors(): boolean {
    return this.#rank !== undefined && this.#rank !== 0;
  }

  #clean(line: string): string {
    return withoutControlCharacters(this.masker.mask(line));
  }

  #drawBar(label: string, done: number, total: number): void {
    if (!this.#bar) {
      this.settle();
      // Loaded here, so that it adds nothing to the start of a command.
      const { SingleBar }: typeof Progress = createRequire(import.meta.url)("cli-progress");
      this.#bar = new SingleBar({
        stream: this.#err,
        format: "{label} [{bar}] {value}/{total}, {eta_formatted} left",
        barsize: 24,
        etaBuffer: 100,
        fps: 4,
        clearOnComplete: true,
        // Cuts long lines itself; the alternative changes the terminal's mode, which a kill would leave changed.
        linewrap: true,
      });
      this.#bar.start(total, done, { label: this.#clean(label) });
    }
    this.#bar.update(done);
  }
}

/** Text from a server or a file must not drive the terminal. */
function withoutControlCharacters(line: string): string {
  return line.replace(/\s*[\r\n]+\s*/g, " ").replace(/\p{Cc}/gu, "?");
}
