import { base, entries } from "../../tsup.base.js";

const entry = { ...entries, "read-extras": "src/read-extras.ts" };

export default { ...base, entry, dts: base.dts && { entry, compilerOptions: { noCheck: true } } };
