import { formatExpectedTime } from "@llmkit/cli-kit";
import { describeValue, type ServingTuningPlan } from "@llmkit/tuner";

export function planLines(plan: ServingTuningPlan): string[] {
  const { launches, time } = plan;
  const basis =
    time.assumedStartMs === undefined
      ? "as the saved trials took"
      : `if the server starts in ${formatExpectedTime(time.assumedStartMs)}`;
  const saved = launches.saved > 0 ? `, of which ${launches.saved} are saved` : "";
  return [
    `Flag sets: ${plan.sets}`,
    ...plan.space.map(({ name, values }) => `  ${name}: ${values.map(describeValue).join(", ")}`),
    `Goal: ${goalText(plan)}`,
    `Estimated launches: ${launches.expected}, and at most ${launches.max}, with the confirmation${saved}`,
    `Estimated time: ${formatExpectedTime(time.expectedMs)}, and at most ${formatExpectedTime(time.maxMs)}, at ${formatExpectedTime(time.launchMs)} a launch ${basis}`,
    "",
    "The defaults:",
    plan.defaultsCommand,
  ];
}

export function goalText({ objective, limits }: Pick<ServingTuningPlan, "objective" | "limits">): string {
  const within = `${limits.ttftMs} ms TTFT and ${limits.tpotMs} ms TPOT`;
  if (objective === "goodput") return `the most requests a second within ${within}`;
  return `the highest request rate with p${limits.percentile} within ${within}`;
}
