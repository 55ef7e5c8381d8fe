// The last step of `pnpm typecheck`: an option that nothing reads is an error.
import { join } from "node:path";
import ts from "typescript";
import { findUnreadOptions } from "./unread-options.js";
import { members } from "./workspace.js";

// Packages are resolved to their sources, so that a library's option counts as read wherever that happens.
const paths: Record<string, string[]> = {};
const sources: string[] = [];
for (const { manifest, folder } of members()) {
  paths[manifest.name] = [join(folder, "src/index.ts")];
  paths[`${manifest.name}/*`] = [join(folder, "src/*.ts")];
  sources.push(...ts.sys.readDirectory(join(folder, "src"), [".ts"], ["**/*.test.ts"]));
}

const program = ts.createProgram(sources, {
  module: ts.ModuleKind.NodeNext,
  target: ts.ScriptTarget.ES2023,
  strict: true,
  paths,
});
for (const unread of findUnreadOptions(program)) {
  console.error(`error: ${unread} is declared as an option, and nothing reads it`);
  process.exitCode = 1;
}
