export {
  checkWritable,
  type Draft,
  describeWriteFailure,
  openDraft,
  writeError,
  writeFileAtomic,
} from "./atomic-write.js";
export { killProcessGroup } from "./child.js";
export {
  type CsvDialect,
  CsvError,
  type CsvOptions,
  type CsvRecord,
  csvDialect,
  csvRecords,
  EMPTY_CSV_LINE,
} from "./csv.js";
export {
  CoreError,
  type CoreErrorCode,
  codeOf,
  type ErrorData,
  type ErrorKind,
  errorData,
  LlmkitError,
  type LlmkitErrorOptions,
  messageOf,
  type OptionErrorClass,
} from "./error.js";
export { canonical, hashOfJson, isObject, withoutUndefined } from "./json.js";
export { type LeftOutGroup, LeftOutRows, type LeftOutWarning, type RowPlace } from "./left-out.js";
export { MAX_PORT, MAX_TIMER_MS } from "./limits.js";
export { groupBy, maxOf, minOf, sum } from "./lists.js";
export { tryLock, tryLockFile } from "./lock.js";
export { isLoopback } from "./loopback.js";
export { assignments, jsonObject, type ListOptions, listOf, wordsOf } from "./options/collections.js";
export { repeatOption, seedOption } from "./options/common.js";
export {
  type Bounds,
  DAY_MS,
  type DecimalBounds,
  decimal,
  duration,
  indexRanges,
  integer,
  size,
} from "./options/numbers.js";
export {
  type AlwaysSet,
  type CheckedOptions,
  checkOptions,
  checkValue,
  flagOf,
  type InputOf,
  inGroup,
  type Option,
  type OptionsOf,
  type OptionTable,
  type OptionWithDefault,
  option,
  type ParamValue,
  paramsOf,
  type RequiredOption,
  refuseOptions,
  type ValueOf,
} from "./options/table.js";
export { showGiven, type ValueType } from "./options/value-type.js";
export {
  nonEmpty,
  oneOf,
  path,
  pathOrName,
  program,
  secret,
  text,
  toggle,
  typedInFolder,
  word,
} from "./options/words.js";
export { findProgram, flagValue, pythonOf, type SpawnOptions, stampOf } from "./program.js";
export {
  drawGamma,
  fillRandomWords,
  fillUniform,
  normalAt,
  type RandomSources,
  streamKey,
  uniformAt,
} from "./random.js";
export { formatRanges, parseRanges } from "./ranges.js";
export { readTextIfPresent } from "./read-text.js";
export { escapeRegExp } from "./regexp.js";
export type { SecretSources } from "./secrets/collect.js";
export { Masker, type MaskerOptions } from "./secrets/masker.js";
export { MASK } from "./secrets/values.js";
export { shellQuote, shellWords } from "./shell-words.js";
export { formatBytes, GIB, KIB, MIB, parseSize, TIB } from "./sizes.js";
export {
  type DecodeOptions,
  isGitLfsPointer,
  readBounded,
  readTextFile,
  textDecoderFor,
} from "./text-file.js";
export { packageVersions } from "./versions.js";
