// Talks to python/bridge.py: one line of JSON in, and one line out.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { bridgeFile } from "../assets.js";
import { ProfilerError } from "../error.js";

const INSTALL_HINT =
  "install it with `pip install aiconfigurator` on Python 3.11 to 3.13, and name that Python";
/** Enough of the child's stderr to hold the last line of a traceback. */
const STDERR_TAIL_CHARS = 2000;

export interface Bridge {
  /** Takes one question at a time. What aiconfigurator refuses comes back as `error`. */
  ask<Answer>(question: object): Promise<Answer & { error?: string }>;
  close(): Promise<void>;
}

/** Starts one Python child for the whole run, since the first estimate takes seconds. It ends with its input. */
export function openBridge(python: string, signal?: AbortSignal): Bridge {
  const child = spawn(python, [bridgeFile], { stdio: "pipe" });
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  let stderrTail = "";
  child.stderr.on("data", (text) => {
    stderrTail = (stderrTail + text).slice(-STDERR_TAIL_CHARS);
  });
  // A child that has gone shows as the end of its output, which `ask` reports.
  child.stdin.on("error", () => {});
  child.on("error", () => {
    stderrTail = `it cannot be started; ${INSTALL_HINT}`;
  });
  const closed = new Promise((resolve) => child.on("close", resolve));
  const kill = (): boolean => child.kill("SIGKILL");
  signal?.addEventListener("abort", kill);

  return {
    async ask(question) {
      signal?.throwIfAborted();
      child.stdin.write(`${JSON.stringify(question)}\n`);
      const { value: line, done } = await lines.next();
      if (done) await closed;
      signal?.throwIfAborted();
      if (done) {
        const lastLine = stderrTail.trim().split("\n").at(-1);
        throw unavailable(`${python} gave no answer: ${lastLine || "it ended"}`);
      }
      const answer = line.startsWith("{") ? JSON.parse(line) : { error: line, missing: true };
      if (answer.missing) {
        throw unavailable(`${python} cannot load aiconfigurator (${answer.error}); ${INSTALL_HINT}`);
      }
      return answer;
    },
    async close() {
      signal?.removeEventListener("abort", kill);
      kill();
      await closed;
    },
  };
}

function unavailable(message: string): ProfilerError {
  return new ProfilerError("unavailable", message, { option: "python" });
}
