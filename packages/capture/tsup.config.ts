import { base, entries } from "../../tsup.base.js";

export default { ...base, entry: { ...entries, "stand-in": "src/run/stand-in.ts" } };
