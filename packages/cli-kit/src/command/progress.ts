// Shows a library's progress events. An app says what each event looks like, and holds no state of its own.
import type { Terminal } from "../terminal.js";

export interface ProgressUpdate {
  /** A line that stays. */
  note?: string;
  /** A line that stays, and is printed only if the step before it was another. */
  step?: string;
  /** A line that replaces itself on a terminal. */
  status?: string;
  /** Another label starts a new bar. Without `leftMs`, the time left follows from the pace so far. */
  bar?: { label: string; done: number; total: number; leftMs?: number };
}

/** Makes a library's `onProgress` callback. `describe` gives undefined for an event that is not shown. */
export function showProgress<Event>(
  terminal: Terminal,
  describe: (event: Event) => ProgressUpdate | undefined,
): (event: Event) => void {
  let lastStep: string | undefined;
  return (event) => {
    const { note, step, status, bar } = describe(event) ?? {};
    if (note !== undefined) terminal.note(note);
    if (step !== undefined && step !== lastStep) terminal.note(step);
    lastStep = step ?? lastStep;
    if (status !== undefined) terminal.status(status);
    if (bar) terminal.progress(bar.label, bar.done, bar.total, bar.leftMs);
  };
}
