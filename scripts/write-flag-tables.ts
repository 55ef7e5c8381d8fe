// Compares the flag tables in the docs with the commands' option tables. With --write, updates the docs.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { command as llmkit } from "../apps/llmkit/src/commands.js";
import { type Flag, flagsOf } from "../packages/cli-kit/src/command/flag.js";
import { commandOptions as simulatorOptions } from "../packages/simulator/src/option-table.js";
import { commandsIn, fillFlagTables } from "./flag-tables.js";
import { members, workspaceRoot } from "./workspace.js";

const shouldWrite = process.argv.includes("--write");

/** A tool that is also a program of its own goes by that name, and the other commands by `llmkit NAME`. */
const programs = new Set(members().flatMap(({ manifest }) => Object.keys(manifest.bin ?? {})));
const flagsByCommand = new Map<string, readonly Flag[]>([["llmkit-simulator", flagsOf(simulatorOptions)]]);
for (const command of llmkit.subcommands) {
  const name = programs.has(command.name) ? command.name : `llmkit ${command.name}`;
  flagsByCommand.set(name, command.flags);
  for (const subcommand of command.subcommands) {
    flagsByCommand.set(`${name} ${subcommand.name}`, subcommand.flags);
  }
}

const docs = join(workspaceRoot, "docs");
const pages = readdirSync(docs)
  .filter((file) => file.endsWith(".md"))
  .map((file) => join(docs, file));
const readmes = members().map(({ folder }) => join(folder, "README.md"));
const undocumented = new Set(flagsByCommand.keys());
for (const path of [...pages, ...readmes]) {
  const page = readFileSync(path, "utf8");
  for (const command of commandsIn(page)) undocumented.delete(command);
  const filled = fillFlagTables(page, flagsByCommand);
  if (filled === page) continue;
  if (shouldWrite) writeFileSync(path, filled);
  else fail(`a flag table in ${path} is out of date; run pnpm generate`);
}
for (const command of undocumented) fail(`no page has the marker <!-- flags: ${command} -->`);

function fail(problem: string): void {
  console.error(`error: ${problem}`);
  process.exitCode = 1;
}
