export { type MergeOptions, mergeResults } from "./merge.js";
