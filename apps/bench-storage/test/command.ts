import { fileURLToPath } from "node:url";
import { type Finished, type Running, start } from "../../../test/run.js";

export const bin: string = fileURLToPath(new URL("../dist/bin.js", import.meta.url));
/** A run of a fraction of a second. */
export const quick: string[] = "--page-size 64K --entries 4 --file-size 4M --warmup 1 --iterations 5".split(
  " ",
);
/** A run that goes on until it is stopped. */
export const endless: string[] =
  "--page-size 64K --entries 4 --file-size 4M --warmup 0 --workload mixed --duration 100".split(" ");

export function launch(cwd: string, ...args: string[]): Running {
  return start(process.execPath, [bin, ...args], { cwd });
}

export function run(cwd: string, ...args: string[]): Promise<Finished> {
  return launch(cwd, ...args).finished;
}

/** The last line of stderr, beside the exit code. */
export function ending({ exitCode, stderr }: Finished): string {
  return `${exitCode} ${stderr.trim().split("\n").at(-1)}`;
}
