// The files that one run of a command writes.
import { mkdir, open, stat } from "node:fs/promises";
import { join } from "node:path";

// A command may print gigabytes, and only the two ends of its output are looked at.
const PEEK_BYTES = 4096;

export interface RunFiles {
  stdout: string;
  stderr: string;
  /** What `{output}` stands for. */
  output: string;
  /** Every llmkit tool saves a copy of its result in the folder that LLMKIT_RESULT_DIR names. */
  resultFolder: string;
}

export async function prepareRunFiles(folder: string): Promise<RunFiles> {
  const resultFolder = join(folder, "results");
  await mkdir(resultFolder);
  return {
    stdout: join(folder, "stdout"),
    stderr: join(folder, "stderr"),
    output: join(folder, "result.json"),
    resultFolder,
  };
}

export function readStart(path: string): Promise<string> {
  return readAt(path, 0);
}

export async function readEnd(path: string): Promise<string> {
  const { size } = await stat(path);
  return readAt(path, Math.max(0, size - PEEK_BYTES));
}

async function readAt(path: string, position: number): Promise<string> {
  const file = await open(path);
  try {
    const { buffer, bytesRead } = await file.read(Buffer.alloc(PEEK_BYTES), 0, PEEK_BYTES, position);
    return buffer.toString("utf8", 0, bytesRead);
  } finally {
    await file.close();
  }
}
