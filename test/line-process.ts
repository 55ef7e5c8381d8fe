import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";

/** A child that answers each line of JSON on its stdin with one on its stdout. */
export interface LineProcess {
  ask<Answer>(question: unknown): Promise<Answer>;
  stop(): Promise<void>;
}

export function startLineProcess(command: string, args: string[]): LineProcess {
  const child = spawn(command, args, { stdio: ["pipe", "pipe", "inherit"] });
  const closed = once(child, "close");
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  return {
    async ask(question) {
      child.stdin.write(`${JSON.stringify(question)}\n`);
      const line = await lines.next();
      if (line.done) throw new Error(`${command} ${args.join(" ")} ended without answering`);
      return JSON.parse(line.value);
    },
    async stop() {
      child.kill("SIGKILL");
      await closed;
    },
  };
}
