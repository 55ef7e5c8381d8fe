import { base, entries } from "../../tsup.base.js";

export default { ...base, entry: { ...entries, bin: "src/bin.ts", child: "src/child.ts" } };
