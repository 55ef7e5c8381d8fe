import { type CommandContext, runTool } from "@llmkit/cli-kit";
import { typedInFolder } from "@llmkit/core";
import { type DoctorOptions, type DoctorProgress, type DoctorResult, runDoctor } from "@llmkit/doctor";
import { doctorLines } from "./summary.js";

export function doctor(options: DoctorOptions, context: CommandContext): Promise<number> {
  const path = options.path ?? typedInFolder();
  return runTool<never, DoctorResult, DoctorProgress>(context, {
    run: ({ onProgress }) => runDoctor({ ...options, path, signal: context.signal, onProgress }),
    describeProgress: ({ done, total }) => ({ bar: { label: "checks", done, total } }),
    endLines: doctorLines,
  });
}
