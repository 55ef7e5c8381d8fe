import { base, entries } from "../../tsup.base.js";

// `page-script` is the page's one script, which is copied into the page and so can import nothing.
export default { ...base, entry: { ...entries, "page-script": "src/html/script/main.ts" }, splitting: false };
