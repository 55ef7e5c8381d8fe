import { duration, listOf, option, path, program, word } from "@llmkit/core";

export const DEFAULT_TIMEOUT_MS = 20_000;
/** For the checks that load TensorFlow or PyTorch. */
export const SLOW_TIMEOUT_MS = 90_000;

export const doctorOptions = {
  only: option({
    type: listOf(word),
    help: "The checks to run, by name or by group: expert, gpu, storage or programs",
    defaultText: "all",
  }),
  require: option({
    type: listOf(word, { minLength: 0 }),
    help: "Checks or groups that must be ok; they run even if --only leaves them out",
  }),
  path: option({ type: path, help: "The folder to try storage in", defaultText: "the current folder" }),
  python: option({
    type: program,
    help: "The Python for packages that have no command of their own, such as aiconfigurator",
    default: "python3",
  }),
  usrbioLibrary: option({
    type: program,
    help: "3FS's shared library",
    defaultText: "libhf3fs_api_shared.so",
  }),
  timeoutMs: option({
    type: duration(),
    flag: "timeout",
    help: "How long each check may take before it counts as broken",
    defaultText: `${DEFAULT_TIMEOUT_MS / 1000}s, or ${SLOW_TIMEOUT_MS / 1000}s to load TensorFlow or PyTorch`,
  }),
};
