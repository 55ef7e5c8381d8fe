import { base, entries } from "../../tsup.base.js";

export default { ...base, entry: { ...entries, probe: "src/probe.ts" } };
