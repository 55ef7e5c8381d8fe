import { base } from "../../tsup.base.js";

export default { ...base, entry: { index: "src/index.ts", probe: "src/probe.ts" } };
