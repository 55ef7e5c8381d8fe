export { probeText } from "./nonce.js";
export { checkDataset, openWorkload } from "./open.js";
export {
  checkWorkloadOptions,
  type DatasetName,
  type WorkloadOptions,
  workloadDefaults,
} from "./options.js";
export { loadTokenizer } from "./tokenizer.js";
