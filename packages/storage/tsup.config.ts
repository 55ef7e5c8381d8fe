import { base } from "../../tsup.base.js";

export default { ...base, entry: { index: "src/index.ts", "benchmark-process": "src/benchmark/process.ts" } };
