import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { bridgeFile } from "../assets.js";
import { ProfilerError } from "../error.js";

const INSTALL = "install it with `pip install aiconfigurator` on Python 3.11 to 3.13, and name that Python";

export interface Bridge {
  /** One question at a time. What aiconfigurator refuses comes back as `error`. */
  ask<Answer>(question: object): Promise<Answer & { error?: string }>;
  close(): Promise<void>;
}

/** One Python child for the whole run, since the first estimate takes seconds. It ends with its input. */
export function openBridge(python: string, signal?: AbortSignal): Bridge {
  const child = spawn(python, [bridgeFile], { stdio: "pipe" });
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  let lastWords = "";
  child.stderr.on("data", (text) => {
    lastWords = (lastWords + text).slice(-2000);
  });
  child.stdin.on("error", () => {});
  child.on("error", () => {
    lastWords = `it cannot be started; ${INSTALL}`;
  });
  const ended = new Promise((resolve) => child.on("close", resolve));
  const kill = (): boolean => child.kill("SIGKILL");
  signal?.addEventListener("abort", kill);
  const unavailable = (message: string): ProfilerError =>
    new ProfilerError("unavailable", message, { option: "python" });

  return {
    async ask(question) {
      signal?.throwIfAborted();
      child.stdin.write(`${JSON.stringify(question)}\n`);
      const { value, done } = await lines.next();
      if (done) await ended;
      signal?.throwIfAborted();
      if (done)
        throw unavailable(`${python} gave no answer: ${lastWords.trim().split("\n").at(-1) || "it ended"}`);
      const answer = value.startsWith("{") ? JSON.parse(value) : { error: value, missing: true };
      if (answer.missing)
        throw unavailable(`${python} cannot load aiconfigurator (${answer.error}); ${INSTALL}`);
      return answer;
    },
    async close() {
      signal?.removeEventListener("abort", kill);
      kill();
      await ended;
    },
  };
}
