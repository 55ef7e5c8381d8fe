// `--revision`, and the choices of `--kv-dtype` and `--weight-dtype`. The tools' option tables import them from this
// entry, so that --help does not load the rest of the package.
import { type Option, option, word } from "@llmkit/core";

export const kvDtypes = ["fp32", "bf16", "fp16", "fp8"] as const;
export type KvDtype = (typeof kvDtypes)[number];

export const weightDtypes = ["bf16", "fp16", "fp8", "int8", "int4", "mxfp4", "nvfp4"] as const;
export type WeightDtype = (typeof weightDtypes)[number];

export const revisionOption: Option<string> = option({
  type: word,
  help: "The model's branch, tag or commit on the hub",
  defaultText: "main",
});
