import { findImportProblems } from "./import-rules.js";
import { workspaceRoot } from "./workspace.js";

for (const problem of findImportProblems(workspaceRoot)) {
  console.error(`error: ${problem}`);
  process.exitCode = 1;
}
