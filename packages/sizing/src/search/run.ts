// Searches for the cheapest deployments of a model under a load, and writes them as a result document.
import { dirname } from "node:path";
import { type CheckedOptions, checkOptions, type OptionsOf, packageVersions, paramsOf } from "@llmkit/core";
import { engineDeployments } from "@llmkit/engines";
import { type GpuSheet, gpuSheets, isAmd, type ModelShape } from "@llmkit/model";
import { createResult, type Deployments, type DeploymentsResult, type Warning } from "@llmkit/results";
import { manifestUrl } from "../assets.js";
import { confirmingCommands, type Demand, describeDemand, readDemand } from "../demand/demand.js";
import { SizingError } from "../error.js";
import { fittedConstants } from "../estimate/fitted.js";
import { formatsOf } from "../formats.js";
import { gpuNamed, modelWarnings, openModel } from "../model.js";
import { searchOptions } from "../option-table.js";
import { replicaOf } from "../replica.js";
import { layoutsOf, spansMachines } from "./layouts.js";
import { caseOf, describePlan, launchCommand } from "./plan.js";
import { type FoundPlan, type GpuOffer, searchPlans } from "./search.js";

export interface SearchOptions extends OptionsOf<typeof searchOptions> {
  signal?: AbortSignal;
}

type Settings = CheckedOptions<typeof searchOptions>;

/** The best few deployments. Where none meets the targets, the result has no case, and the warning `limits-unmet`. */
export async function searchDeployments(options: SearchOptions): Promise<DeploymentsResult> {
  const { signal, ...given } = options;
  const settings = checkOptions(searchOptions, given, SizingError);
  const prices = pricesOf(settings);
  const demand = await readDemand(settings, SizingError, signal);
  const shape = await openModel({ ...settings, signal });
  const offers = [...prices].map(([gpu, price]) => offerOf(shape, gpu, price, settings));

  const context = { demand, networkGbps: settings.networkGbps };
  const found = await searchPlans(offers, context, { top: settings.top, signal });
  const plans = found.plans.map((plan) => describePlan(plan, context, settings.price !== undefined));
  const winner = found.plans.at(0);
  const launch = winner && launchOf(winner, shape, demand, settings);
  const deployments: Deployments = {
    model: settings.model,
    load: describeDemand(demand),
    percentile: demand.percentile,
    plans,
    rejected: found.rejected,
    commands: launch?.commands,
  };
  const params = { ...paramsOf(searchOptions, settings), ...demand.params };
  return {
    ...(await createResult({ tool: "size", packages: packageVersions(manifestUrl) })),
    cases: plans.map((plan) => caseOf(plan, params, { seed: settings.seed, price: settings.price })),
    warnings: [
      ...modelWarnings(shape, demand.workload.longest),
      ...demand.warnings,
      ...(launch?.warnings ?? []),
      ...outcomeWarnings(deployments),
    ],
    deployments,
  };
}

/** The GPUs to choose from, each with its price, or with 1 where no prices are given. */
function pricesOf({ gpu: names, price, engine }: Settings): Map<GpuSheet, number> {
  const priced = new Map(
    Object.entries(price ?? {}).map(([name, amount]) => [gpuNamed(name, "price"), amount]),
  );
  const runsOn = (gpu: GpuSheet): boolean => !(engineDeployments[engine].needsNvidia && isAmd(gpu));
  const unnamed = price ? [...priced.keys()] : gpuSheets.filter(runsOn);
  const gpus = names?.map((name) => gpuNamed(name, "gpu")) ?? unnamed;
  for (const gpu of gpus) {
    if (!runsOn(gpu)) throw SizingError.blameOption("engine", `${engine} does not run on the ${gpu.name}`);
    if (price && !priced.has(gpu))
      throw SizingError.invalidOption("price", `has no price for the ${gpu.name}`);
  }
  return new Map(gpus.map((gpu) => [gpu, priced.get(gpu) ?? 1]));
}

function offerOf(shape: ModelShape, gpu: GpuSheet, price: number, settings: Settings): GpuOffer {
  const placements = layoutsOf(shape, gpu, {
    engine: engineDeployments[settings.engine],
    formats: formatsOf(shape, settings),
    maxReplicaGpus: settings.maxReplicaGpus,
  });
  return {
    gpu,
    price,
    replicas: placements.map((placement) => replicaOf(placement, settings, fittedConstants)),
  };
}

/** The commands for a plan, and what they leave to the user. */
function launchOf(
  { pools }: FoundPlan,
  shape: ModelShape,
  demand: Demand,
  settings: Settings,
): { commands: Deployments["commands"]; warnings: Warning[] } {
  const { weightDtype } = formatsOf(shape, settings);
  const quantisesToFp8 =
    weightDtype === "fp8" &&
    !shape.quantization &&
    !engineDeployments[settings.engine].needsQuantisedCheckpoint;
  const model = /\.json$/i.test(settings.model) ? dirname(settings.model) : settings.model;
  const checkpoint = { model, revision: settings.revision, shape, quantisesToFp8 };
  const confirm = confirmingCommands(
    demand,
    pools.length === 1 && pools[0].replicas > 1 ? pools[0].replicas : undefined,
  );

  const gaps = [
    weightDtype && !quantisesToFp8 && `give it a checkpoint of the model in ${weightDtype}`,
    pools.some(({ replica }) => spansMachines(replica.placement)) &&
      "add the engine's flags for several machines",
    pools.length > 1 && "put a router for separate pools in front",
  ].filter(Boolean);
  const message = `the launch command is not complete: ${gaps.join("; ")}`;
  return {
    commands: {
      launch: pools.map((pool) => ({ role: pool.role, command: launchCommand(pool, checkpoint, demand) })),
      confirm: confirm.deployment,
      confirmReplica: confirm.replica,
    },
    warnings: gaps.length > 0 ? [{ code: "launch-incomplete", severity: "note", message }] : [],
  };
}

function outcomeWarnings({ plans }: Deployments): Warning[] {
  if (plans.length === 0) {
    const message = "no deployment meets the targets; the result says what each GPU lacks, or what it can do";
    return [{ code: "limits-unmet", severity: "failure", message }];
  }
  if (plans[0].gpuRange.high !== undefined) return [];
  const message =
    "a target is so near the best that the first plan can do that, within the estimate's error, no count of its replicas may meet it";
  return [{ code: "near-the-limit", severity: "inconclusive", message }];
}
