import { type CommandContext, openSink, path } from "@llmkit/cli-kit";
import { type DoctorResult, runDoctor } from "@llmkit/doctor";
import type { DoctorFlags } from "./flags.js";
import { doctorLines } from "./summary.js";

export async function doctor(args: DoctorFlags, { terminal, signal }: CommandContext): Promise<number> {
  const sink = await openSink(args, terminal, {
    showCase: () => [],
    showEnd: (document) => doctorLines(document as DoctorResult),
  });
  const document = await runDoctor({
    only: args.only,
    require: args.require,
    path: args.path ?? path.parse("."),
    python: args.python,
    usrbioLibrary: args["usrbio-library"],
    timeoutMs: args.timeout,
    signal,
    onProgress: ({ done, total }) => terminal.progress("checks", done, total),
  });
  return sink.finish(document);
}
