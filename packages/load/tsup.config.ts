import { base, entries } from "../../tsup.base.js";

export default { ...base, entry: { ...entries, worker: "src/sender/worker.ts" } };
