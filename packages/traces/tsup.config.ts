import { base, entries } from "../../tsup.base.js";

const entry = { ...entries, rows: "src/rows.ts" };

export default { ...base, entry, dts: base.dts && { entry, compilerOptions: { noCheck: true } } };
