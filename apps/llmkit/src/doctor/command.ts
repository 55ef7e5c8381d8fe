import { type Command, defineCommand, resultFlags } from "@llmkit/cli-kit";
import { doctorOptions } from "@llmkit/doctor/option-table";

// Doctor measures nothing, so it has no --strict.
const { json, output, verbose } = resultFlags;

export const doctorCommand: Command = defineCommand({
  name: "doctor",
  describe: "Try each backend, storage engine, GPU and outside program, and give the fixes",
  examples: {
    "": "Exit 1 if something is installed but broken",
    "--only storage --path /mnt/kv": "Try the engines on one mount",
    "--require cuda,io_uring,direct-io": "Exit 1 unless these work",
  },
  options: { ...doctorOptions, json, output, verbose },
  run: async (options, context) => (await import("./run.js")).doctor(options, context),
});
