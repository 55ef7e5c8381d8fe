import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { exitCodes } from "@llmkit/cli-kit";

/** The folder is deleted afterwards, on Ctrl-C too. */
export async function inTempFolder<Value>(use: (folder: string) => Promise<Value>): Promise<Value> {
  const folder = mkdtempSync(join(tmpdir(), "llmkit-bench-"));
  const remove = (): void => rmSync(folder, { recursive: true, force: true });
  const interrupt = (): never => process.exit(exitCodes.interrupted);
  process.on("exit", remove).on("SIGINT", interrupt);
  try {
    return await use(folder);
  } finally {
    process.off("exit", remove).off("SIGINT", interrupt);
    remove();
  }
}

export function readJsonLines<Row>(file: string): Row[] {
  return readFileSync(file, "utf8")
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
}
