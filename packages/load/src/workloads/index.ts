export { checkDataset, type Dataset } from "./dataset.js";
export { probeText } from "./nonce.js";
export { openWorkload } from "./open.js";
export { checkWorkloadOptions, type WorkloadOptions } from "./options.js";
export { loadTokenizer } from "./tokenizer.js";
