import type { Options } from "tsup";

/** Build settings that every package starts from. Only `src/index.ts` is public, so only it gets types. */
export const base: Options = {
  entry: ["src/index.ts"],
  format: "esm",
  target: "node20",
  // Types take most of a build's time. `pnpm typecheck` checks the source, and a git install needs none.
  dts: process.env.LLMKIT_SKIP_TYPES ? false : { entry: "src/index.ts", compilerOptions: { noCheck: true } },
  clean: true,
};
