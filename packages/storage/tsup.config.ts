import { base, entries } from "../../tsup.base.js";

export default { ...base, entry: { ...entries, "benchmark-process": "src/benchmark/process.ts" } };
