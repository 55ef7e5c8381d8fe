// The headlines of the two commands that size a deployment: `llmkit size` and `profile-decode plan`. Each says which
// load and targets the plan is for, which GPU it takes, and why that is the answer.
import type { Case } from "@llmkit/results";
import type { Extras } from "@llmkit/results/read-extras";
import { formatChange, formatCount, formatFigure, formatList, joinPresent } from "../format.js";
import { unique } from "../lists.js";
import type { Headline } from "../outline-types.js";
import { confirmingCommands, demandFacts, poolFacts } from "./plan-parts.js";
import { numberTiles, presentFacts } from "./tiles.js";

type Deployments = Extras["deployments"];
type Plan = Deployments["plans"][number];
type Sizing = Extras["sizing"];

export function deploymentsHeadline(deployments: Deployments, cases: Case[]): Headline {
  const { model, percentile, plans, rejected, commands } = deployments;
  const question = [...presentFacts({ Model: model }), ...demandFacts(deployments, cases)];
  const [best, runnerUp] = plans;
  if (!best) {
    return {
      title: "No deployment meets the targets",
      tone: "bad",
      sources: ["estimated"],
      tiles: [],
      facts: [...question, ...rejected.map(({ gpu, reason }) => ({ label: gpu, text: reason }))],
    };
  }
  const { gpus, gpuRange, pools, cost, doubts = [] } = best;
  const range =
    gpuRange.high === undefined ? `${gpuRange.low} or more` : `${gpuRange.low} to ${gpuRange.high}`;
  const launches = (commands?.launch ?? []).map(({ role, command }) => ({
    label: role === "prefill" || role === "decode" ? `Start each ${role} replica` : "Start each replica",
    text: command,
  }));
  return {
    title: `The load needs ${formatCount(gpus, "GPU")}: ${best.name}`,
    tiles: numberTiles([
      { label: "GPUs", value: gpus, note: `80%: ${range}` },
      { label: "Cost of an hour", value: cost?.perHour },
      { label: "Cost of a million tokens", value: cost?.perMillionTokens },
    ]),
    facts: [
      ...question,
      ...presentFacts({ GPU: best.gpu, Why: choiceReason(best, runnerUp) }),
      ...pools.flatMap((pool) => poolFacts(pool.role, pool, percentile, pool.layout.description)),
      ...presentFacts({ "Wider range": formatList(doubts) }),
    ],
    commands: [...launches, ...confirmingCommands(commands?.confirm, commands?.confirmReplica)],
  };
}

function choiceReason(best: Plan, runnerUp: Plan | undefined): string {
  const reason = `No plan that meets the targets ${best.cost ? "costs less" : "takes fewer GPUs"}.`;
  if (!runnerUp) return reason;
  const price =
    best.cost && runnerUp.cost
      ? `costs ${formatFigure(runnerUp.cost.perHour)} an hour (${formatChange(runnerUp.cost.perHour / best.cost.perHour - 1)})`
      : `takes ${formatCount(runnerUp.gpus, "GPU")}`;
  return `${reason} The next ${price}: ${runnerUp.name}.`;
}

export function sizingHeadline(sizing: Sizing, cases: Case[]): Headline {
  const { separate, colocated, dynamo, percentile, confirm, unreachable } = sizing;
  const minGpus = Math.min(separate?.gpus ?? Infinity, colocated?.gpus ?? Infinity);
  const isReachable = minGpus < Infinity;
  const isColocated = minGpus === colocated?.gpus;
  const layout = isColocated ? "co-located replicas" : "separate pools";
  const pools = isColocated ? { colocated } : { prefill: separate?.prefill, decode: separate?.decode };
  const models = unique(sizing.profiles?.flatMap(({ model }) => model ?? []));
  return {
    title: isReachable
      ? `The p${percentile} targets need ${formatCount(minGpus, "GPU")}, as ${layout}`
      : "No number of GPUs meets the targets",
    tone: isReachable ? undefined : "bad",
    note: sizingNote(sizing),
    sources: ["estimated"],
    tiles: numberTiles([
      {
        label: "Separate pools",
        value: separate?.gpus,
        unit: "GPUs",
        note:
          separate && `${separate.prefill.replicas} prefill + ${separate.decode.replicas} decode replicas`,
      },
      {
        label: "Co-located",
        value: colocated?.gpus,
        unit: "GPUs",
        note: colocated && formatCount(colocated.replicas, "replica"),
      },
      {
        label: "Dynamo 1.0's planner",
        value: dynamo?.gpus,
        unit: "GPUs",
        note: "for the mean, without queueing",
      },
    ]),
    facts: [
      ...presentFacts({ Model: formatList(models) }),
      ...demandFacts(sizing, cases),
      ...presentFacts({
        GPU: hardwareText(sizing),
        Why: isReachable ? layoutReason(sizing) : formatList(unreachable),
      }),
      ...Object.entries(pools).flatMap(([role, pool]) => (pool ? poolFacts(role, pool, percentile) : [])),
    ],
    commands: confirmingCommands(confirm?.deployment, confirm?.replica),
  };
}

/** The first release did not record a profile's hardware. */
function hardwareText({ profiles = [] }: Sizing): string {
  const [prefill, decode] = profiles.map(({ hardware }) => hardware);
  if (!prefill || !decode) return "That of the profile, which this result does not name";
  return prefill === decode ? `Replica: ${decode}` : `Prefill: ${prefill} · Decode: ${decode}`;
}

function layoutReason({ separate, colocated, unlike = [] }: Sizing): string {
  const fewest = "These are the fewest replicas that meet the targets.";
  if (unlike.length > 0) return `${fewest} No co-located answer, since ${formatList(unlike)}.`;
  if (!colocated) return `${fewest} No number of co-located replicas does.`;
  if (!separate) return `${fewest} Separate pools of any size do not.`;
  if (separate.gpus === colocated.gpus) return `${fewest} Separate pools take as many GPUs.`;
  const other = separate.gpus > colocated.gpus ? "Separate pools" : "Co-located replicas";
  return `${fewest} ${other} take ${formatCount(Math.abs(separate.gpus - colocated.gpus), "more GPU")}.`;
}

function sizingNote({ profileSource, maxBatch }: Sizing): string {
  const notes = [
    `The profile is ${profileSource === "unknown" ? "of unknown source" : profileSource}.`,
    maxBatch !== undefined && `A replica decodes at most ${formatCount(maxBatch, "request")} at once.`,
  ];
  return joinPresent(notes, " ");
}
