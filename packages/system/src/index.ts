export { loadAddon } from "./addon.js";
export { buildAddon, type CompileOptions, compile, type SourceFile } from "./addon-build.js";
export { checkWritable, writeFileAtomic } from "./atomic-write.js";
export { formatBytes } from "./bytes.js";
export { codeOf, messageOf, SystemError, type SystemErrorCode } from "./error.js";
export { type Gpu, listGpus } from "./gpus.js";
export { availableMemory, usableCpus } from "./limits.js";
export { describeMachine, type Machine } from "./machine.js";
export { fillUniform, normalAt, streamKey, uniformAt } from "./random.js";
