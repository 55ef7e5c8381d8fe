import {
  flag,
  type InferredOptionTypes,
  listOf,
  path,
  program,
  seconds,
  sharedFlags,
  word,
} from "@llmkit/cli-kit";

const { json, output, verbose } = sharedFlags;

export const doctorFlags = {
  only: flag("only", listOf(word), "Checks to run, or the groups expert, gpu, storage and programs", "all"),
  require: flag("require", listOf(word), "Exit 1 unless these checks or groups are ok"),
  path: flag("path", path, "The folder to try storage in", "this one"),
  python: flag("python", program, "The interpreter that has KTransformers and aiconfigurator", "python3"),
  "usrbio-library": flag("usrbio-library", program, "3FS's shared library", "libhf3fs_api_shared.so"),
  timeout: flag("timeout", seconds, "For each check", "20s, or 90s to load TensorFlow or PyTorch"),
  json,
  output,
  verbose,
};

export type DoctorFlags = InferredOptionTypes<typeof doctorFlags>;
