import { base, entries } from "../../tsup.base.js";

// `rotate` is the page's one script, which is copied into the page and so can import nothing.
export default { ...base, entry: { ...entries, rotate: "src/html/rotate.ts" }, splitting: false };
