import { base } from "../../tsup.base.js";

// `rotate` is the page's one script, which is copied into it and so can import nothing.
export default { ...base, entry: { index: "src/index.ts", rotate: "src/html/rotate.ts" }, splitting: false };
