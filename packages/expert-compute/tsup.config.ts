import { base, entries } from "../../tsup.base.js";

export default {
  ...base,
  entry: {
    ...entries,
    "wasm-worker": "src/backends/wasm-worker.ts",
    "tfjs-child": "src/backends/tfjs-child.ts",
  },
};
