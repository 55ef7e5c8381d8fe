import { resolve } from "node:path";
import { typedInFolder } from "@llmkit/core";
import { profileOptions } from "@llmkit/profiler/option-table";

/** The default folder starts where the user typed the command, as a typed path does. */
export function workDirOf({ workDir }: { workDir?: string }): string {
  return workDir ?? resolve(typedInFolder(), profileOptions.workDir.default);
}
