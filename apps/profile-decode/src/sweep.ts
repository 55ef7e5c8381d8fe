// `profile-decode`: runs a sweep, or lists its points.
import { type CommandContext, exitCodes, runTool } from "@llmkit/cli-kit";
import { pathOrName } from "@llmkit/core";
import {
  type ProfileOptions,
  planProfile,
  profilePaths,
  runProfile,
  type SweepEstimate,
} from "@llmkit/profiler";
import { planLines, resultLines } from "./sweep-lines.js";
import { workDirOf } from "./work-dir.js";

export async function sweep(
  given: ProfileOptions & { strict?: boolean },
  context: CommandContext,
): Promise<number> {
  const workDir = workDirOf(given);
  const options: ProfileOptions = {
    ...given,
    workDir,
    model: modelOf(given),
    inheritedApiKey: process.env.OPENAI_API_KEY,
    signal: context.signal,
  };
  let keepsWarning = false;
  const exitCode = await runTool(context, {
    inputs: profilePaths(workDir),
    dryRun: {
      async plan({ onWarning }) {
        const plan = await planProfile(options);
        for (const warning of plan.warnings) onWarning(warning);
        return plan;
      },
      lines: planLines,
    },
    async run({ onProgress }) {
      const result = await runProfile({
        ...options,
        // A roofline's points take no time.
        onEstimate: options.method === "roofline" ? undefined : onProgress,
      });
      keepsWarning = result.profile.doubts.length > 0;
      return result;
    },
    describeProgress: (estimate: SweepEstimate) => ({ bar: { label: "points", ...estimate } }),
    endLines: resultLines,
  });
  // Any warning that the profile keeps will make its plans inconclusive, even one that is only a note here.
  return exitCode === exitCodes.done && given.strict && keepsWarning ? exitCodes.cannotTell : exitCode;
}

/** An estimate's model may be a path. A served name may look like one too, and must stay as it was typed. */
function modelOf({ model, method = "server" }: ProfileOptions): string | undefined {
  return model && method !== "server" ? pathOrName.parse(model) : model;
}
