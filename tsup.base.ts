import type { Options } from "tsup";

/** Build settings that every package starts from. Only `src/index.ts` is public, so only it gets types. */
export const base: Options = {
  entry: ["src/index.ts"],
  format: "esm",
  target: "node20",
  dts: { entry: "src/index.ts" },
  clean: true,
};
