export { loadAddon } from "./addon.js";
export { type CompileOptions, compile, runAddonBuild, type SourceFile } from "./addon-build.js";
export { checkWritable, type Draft, openDraft, writeError, writeFileAtomic } from "./atomic-write.js";
export { formatBytes } from "./bytes.js";
export { CsvError, type CsvRecord, csvDialect, csvRecords, EMPTY_CSV_LINE } from "./csv.js";
export { codeOf, messageOf, SystemError, type SystemErrorCode } from "./error.js";
export { type Gpu, listGpus, readGpuField, readGpuStates, visibleGpus } from "./gpus.js";
export { canonical, isObject } from "./json.js";
export { LeftOutRows, type LeftOutWarning, type RowPlace } from "./left-out.js";
export { availableMemory, usableCpus } from "./limits.js";
export { groupBy, least, most, sum } from "./lists.js";
export { tryLock, tryLockFile } from "./lock.js";
export { isLoopback } from "./loopback.js";
export { describeMachine, type Machine } from "./machine.js";
export { type BlockDevice, describeBlockDevice, findMount, type Mount } from "./mounts.js";
export {
  findProgram,
  flagValue,
  pythonOf,
  pythonVersions,
  type Surroundings,
  stampOf,
} from "./program.js";
export { fillUniform, normalAt, streamKey, uniformAt } from "./random.js";
export { formatRanges, parseRanges } from "./ranges.js";
export { RankError } from "./ranks/error.js";
export { joinRanks, type Ranks, type Seat, type Team } from "./ranks/join.js";
export { findPlace } from "./ranks/place.js";
export { dealJobs, rankPath, shareOf } from "./ranks/share.js";
export { Timeline } from "./ranks/timeline.js";
export { escapeRegExp } from "./regexp.js";
export type { SecretSources } from "./secrets/collect.js";
export { Masker, type MaskerOptions } from "./secrets/masker.js";
export { MASK } from "./secrets/values.js";
export { shellWords } from "./shell-words.js";
export { encodingOf, readBounded, readTextFile } from "./text-file.js";
export { cacheBytes, describeNumaNode, type NumaNode } from "./topology.js";
export { packageVersions } from "./versions.js";
