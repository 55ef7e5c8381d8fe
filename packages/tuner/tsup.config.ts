import { base, entries } from "../../tsup.base.js";

const typedEntries = { ...entries, "serving/option-table": "src/serving/option-table.ts" };

export default {
  ...base,
  entry: { ...typedEntries, "stand-in": "src/simulate/stand-in.ts" },
  dts: base.dts && { entry: typedEntries, compilerOptions: { noCheck: true } },
};
