import { type CommandModule, runCommand } from "@llmkit/cli-kit";
import { type DoctorFlags, doctorFlags } from "./flags.js";

export const doctorCommand: CommandModule = {
  command: "doctor",
  describe: "Try each backend, storage engine, GPU and outside program, and give the fixes",
  builder: (yargs) =>
    yargs
      .options(doctorFlags)
      .example("$0 doctor", "Exit 1 if something is installed but broken")
      .example("$0 doctor --only storage --path /mnt/kv", "Try the engines on one mount")
      .example("$0 doctor --require cuda,io_uring,direct-io", "Exit 1 unless these work"),
  handler(parsed) {
    const args = parsed as unknown as DoctorFlags;
    return runCommand({ verbose: args.verbose, usageCodes: ["invalid-option"] }, async (context) =>
      (await import("./run.js")).doctor(args, context),
    );
  },
};
