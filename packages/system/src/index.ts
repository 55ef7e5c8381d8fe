export { loadAddon } from "./addon.js";
export { type CompileOptions, compile, runAddonBuild, type SourceFile } from "./addon-build.js";
export { type Gpu, listGpus, readGpuField, readGpuStates } from "./gpus.js";
export { availableMemory, usableCpus } from "./limits.js";
export { describeMachine, type Machine } from "./machine.js";
export { type BlockDevice, describeBlockDevice, findMount, type Mount } from "./mounts.js";
export { cacheBytes, describeNumaNode, type NumaNode } from "./topology.js";
export { findVisibleGpus, gpuOrderEnv } from "./visible-gpus.js";
