import { base } from "../../tsup.base.js";

export default {
  ...base,
  entry: {
    index: "src/index.ts",
    "wasm-worker": "src/backends/wasm-worker.ts",
    "tfjs-child": "src/backends/tfjs-child.ts",
  },
};
