import { createRequire } from "node:module";
import { Masker } from "@llmkit/core";
import type * as Progress from "cli-progress";
import { formatExpectedTime } from "./time-text.js";

// Without a terminal, progress is a line after the first second, and then one for each tenth of the work. The lines
// keep at least the shorter of these gaps, and one comes after the longer whatever has been done.
const FIRST_LINE_MS = 1000;
const MIN_LINE_GAP_MS = 2000;
const MAX_LINE_GAP_MS = 30_000;

/** The piece of work whose progress is being shown. */
interface Task {
  label: string;
  done: number;
  startedAt: number;
  /** Absent until a line has been printed for it. */
  lastLine?: { at: number; tenth: number };
}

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
  #task?: Task;
  #lastStatus = "";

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

  /**
   * Another label, or a lower `done`, starts a new piece of work. `done` may have a fraction.
   * Without `leftMs`, the time left is worked out from the pace so far.
   */
  progress(label: string, done: number, total: number, leftMs?: number): void {
    if (this.#showsOnlyErrors) return;
    const now = this.#now();
    const isSameTask = this.#task?.label === label && done >= this.#task.done;
    const task: Task = this.#task && isSameTask ? this.#task : { label, done, startedAt: now };
    task.done = done;
    this.#task = task;

    const elapsedMs = now - task.startedAt;
    const expectedMs = leftMs ?? (elapsedMs * (total - done)) / done;
    const left =
      expectedMs > 0 && expectedMs < Infinity ? `, about ${formatExpectedTime(expectedMs)} left` : "";
    const text = `${label}: ${Math.floor(done)}/${total}${left}`;
    if (this.#err.isTTY) {
      this.#drawBar(this.#clean(text), done, total);
      return;
    }
    const tenth = Math.floor((10 * done) / total);
    // A caller that knows the time left may have nothing more to report for minutes.
    const isFirstDue = elapsedMs >= FIRST_LINE_MS || (leftMs ?? 0) > MAX_LINE_GAP_MS;
    if (task.lastLine ? !isNextLineDue(task.lastLine, now, tenth) : !isFirstDue) return;
    task.lastLine = { at: now, tenth };
    this.note(text);
  }

  /** A line that replaces itself on a terminal. Elsewhere it is printed when it changes. */
  status(line: string): void {
    if (this.#showsOnlyErrors) return;
    if (this.#err.isTTY) {
      this.#err.write(`\r${this.#clean(line)}\x1b[K`);
      this.#statusShown = true;
    } else if (line !== this.#lastStatus) {
      this.#lastStatus = line;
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

  #drawBar(text: string, done: number, total: number): void {
    if (!this.#bar) {
      this.settle();
      // Loaded here, so that it adds nothing to the start of a command.
      const { SingleBar }: typeof Progress = createRequire(import.meta.url)("cli-progress");
      this.#bar = new SingleBar({
        stream: this.#err,
        format: "[{bar}] {text}",
        barsize: 24,
        fps: 4,
        clearOnComplete: true,
        // Cuts long lines itself; the alternative changes the terminal's mode, which a kill would leave changed.
        linewrap: true,
      });
      this.#bar.start(total, done, { text });
    }
    this.#bar.setTotal(total);
    this.#bar.update(done, { text });
  }
}

function isNextLineDue(last: NonNullable<Task["lastLine"]>, now: number, tenth: number): boolean {
  return now - last.at >= (tenth === last.tenth ? MAX_LINE_GAP_MS : MIN_LINE_GAP_MS);
}

/** Text from a server or a file must not drive the terminal. */
function withoutControlCharacters(line: string): string {
  return line.replace(/\s*[\r\n]+\s*/g, " ").replace(/\p{Cc}/gu, "?");
}
