import { defineEngine } from "../engine.js";
import { hasFlag } from "../flags.js";
import { sglang } from "./sglang.js";
import { ktransformersTuning } from "./sglang-tuning.js";

/** The KTransformers fork of SGLang. A running one calls itself SGLang, so it has no `owner` of its own. */
export const ktransformers = defineEngine({
  name: "ktransformers",
  defaultPort: sglang.defaultPort,
  ownRoute: sglang.ownRoute,
  infoPaths: sglang.infoPaths,
  trimInfo: sglang.trimInfo,
  describe: sglang.describe,
  readLimits: sglang.readLimits,
  readSettings: sglang.readSettings,
  limitSettings: sglang.limitSettings,
  flushCache: sglang.flushCache,
  tokenizeFields: sglang.tokenizeFields,
  metrics: sglang.metrics,
  tuning: ktransformersTuning,

  launch: {
    ...sglang.launch,
    program: ["python3", "-m", "sglang.launch_server"],
    modelArgs(model, args) {
      // The fork needs a folder of CPU expert weights, and that is the model's own unless they were converted.
      if (hasFlag(args, "--kt-weight-path")) return ["--model-path", model];
      return ["--model-path", model, "--kt-weight-path", model];
    },
  },

  installation: {
    usedBy: "tune-serving and tune-experts",
    install: "run `pip install kt-kernel sglang-kt`, and name that --python",
    check: { kind: "python-modules", modules: ["kt_kernel", "sglang.srt.server_args"] },
    pythonPackages: { sglang: ["sglang-kt"], kt_kernel: ["kt-kernel"] },
  },

  // The fork also writes every line that SGLang does.
  log: { lines: { progress: [/Using kt_num_gpu_experts=/] } },
});
