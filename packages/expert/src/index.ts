export { openBackend } from "./backends/open.js";
export { seededWeights } from "./weights.js";
