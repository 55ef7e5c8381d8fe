import { existsSync } from "node:fs";
import type { Options } from "tsup";

/**
 * A package's public entry, and its option table if it has one. An app imports the table as
 * `@llmkit/NAME/option-table`, so that its --help does not load the whole library.
 */
export const entries: Record<string, string> = {
  index: "src/index.ts",
  ...(existsSync("src/option-table.ts") && { "option-table": "src/option-table.ts" }),
};

/** Build settings that every package starts from. Entries that a package adds, such as workers, get no types. */
export const base: Options = {
  entry: entries,
  format: "esm",
  target: "node20",
  // Types take most of a build's time. `pnpm typecheck` checks the source, and a git install needs none.
  dts: process.env.LLMKIT_SKIP_TYPES ? false : { entry: entries, compilerOptions: { noCheck: true } },
  clean: true,
};

/**
 * An app carries its libraries' option tables inside it. Each module that --help loads costs a millisecond or
 * more, and `llmkit --help` loads every app. The versions are pinned exactly, so the copy cannot go stale.
 */
export const app: Options = {
  ...base,
  entry: ["src/index.ts", "src/bin.ts"],
  noExternal: [/^@llmkit\/.*\/option-table$/],
};
