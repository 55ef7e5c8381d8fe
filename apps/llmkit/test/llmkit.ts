import { fileURLToPath } from "node:url";
import { type Finished, type RunOptions, start } from "../../../test/run.js";

export const bin: string = fileURLToPath(new URL("../dist/bin.js", import.meta.url));

export function llmkit(args: string[], options?: RunOptions): Promise<Finished> {
  return start(process.execPath, [bin, ...args], options).finished;
}
