// `llmkit size`: searches for deployments, and prints the best few.
import { type CommandContext, formatNumber, formatTable, runTool } from "@llmkit/cli-kit";
import {
  type DeploymentPlan,
  type Deployments,
  type PlannedPool,
  type SearchOptions,
  searchDeployments,
} from "@llmkit/sizing";

const ROLE_NAMES: Record<string, string> = {
  colocated: "replica",
  prefill: "prefill replica",
  decode: "decode replica",
};

export function size(options: SearchOptions, context: CommandContext): Promise<number> {
  const hasNamedGpus = options.gpu !== undefined || options.price !== undefined;
  return runTool(context, {
    run: () => searchDeployments({ ...options, signal: context.signal }),
    endLines: ({ deployments }) => [
      `${deployments.model}: ${deployments.load}`,
      ...planTable(deployments),
      ...rejectedLines(deployments, hasNamedGpus),
      ...winnerLines(deployments),
    ],
  });
}

function planTable({ plans, percentile }: Deployments): string[] {
  if (plans.length === 0) return [];
  const costHeader = plans[0].cost ? ["cost/h", "cost/M tokens"] : [];
  const header = [
    "estimated",
    "limited by",
    "GPUs",
    "80% range",
    ...costHeader,
    `TTFT p${percentile} (ms)`,
    `ITL p${percentile} (ms)`,
  ];
  return ["", ...formatTable(header, plans.map(planRow), 2)];
}

function planRow({
  name,
  pools,
  gpus,
  gpuRange: { low, high },
  cost,
  curve: [{ ttftMs, itlMs }],
}: DeploymentPlan): string[] {
  return [
    name,
    pools.map(({ limit }) => limit).join(", "),
    String(gpus),
    high === undefined ? `${low} or more` : `${low} to ${high}`,
    ...(cost ? [formatNumber(cost.perHour, 2), cost.perMillionTokens.toPrecision(3)] : []),
    formatNumber(ttftMs, 0),
    formatNumber(itlMs, 1),
  ];
}

/** Beside a plan, the reasons of GPUs that the user never named would bury it. */
function rejectedLines({ plans, rejected }: Deployments, hasNamedGpus: boolean): string[] {
  if (rejected.length === 0) return [];
  if (plans.length > 0 && !hasNamedGpus)
    return ["", `These cannot serve the load: ${rejected.map(({ gpu }) => gpu).join(", ")}.`];
  return ["", ...rejected.map(({ gpu, reason }) => `Not the ${gpu}: ${reason}.`)];
}

function winnerLines({ plans: [winner], commands }: Deployments): string[] {
  if (!commands) return [];
  const lines = [
    "",
    "The first plan:",
    ...winner.pools.map(poolLine),
    ...winner.doubts.map((doubt) => `Its range is wider, since ${doubt}.`),
  ];
  for (const { role, command } of commands.launch)
    lines.push("", `Start each ${ROLE_NAMES[role]} with:`, command);
  lines.push("", "Confirm it on the whole deployment:", commands.confirm);
  if (commands.confirmReplica) lines.push("Or on one replica:", commands.confirmReplica);
  return lines;
}

function poolLine({ role, replicas, layout, maxRequestRate, transferMs }: PlannedPool): string {
  const count = `${replicas} ${ROLE_NAMES[role]}${replicas === 1 ? "" : "s"}`;
  const transfer =
    transferMs === undefined ? "" : ` Sending a request's KV cache takes ${formatNumber(transferMs, 0)} ms.`;
  return `${count} of ${layout.description}, for up to ${formatNumber(maxRequestRate, 1)} requests/s.${transfer}`;
}
