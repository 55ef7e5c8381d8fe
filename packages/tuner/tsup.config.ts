import { base } from "../../tsup.base.js";

export default { ...base, entry: { index: "src/index.ts", "stand-in": "src/simulate/stand-in.ts" } };
