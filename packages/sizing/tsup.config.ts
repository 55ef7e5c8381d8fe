import { base, entries } from "../../tsup.base.js";

const entry = { ...entries, pools: "src/pools.ts", "kv-cache/option-table": "src/kv-cache/option-table.ts" };

export default { ...base, entry, dts: base.dts && { entry, compilerOptions: { noCheck: true } } };
