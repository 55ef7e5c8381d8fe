export { loadAnyResult, parseAnyResult } from "./load.js";
