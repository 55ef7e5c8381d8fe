// Opens a sweep's method, and works out its limits and its points.
import type { ProfileLimits, Warning } from "@llmkit/results";
import { ProfilerError } from "../error.js";
import { openAiconfigurator } from "../methods/aiconfigurator.js";
import type { Deployment, Method } from "../methods/method.js";
import { openRoofline } from "../methods/roofline.js";
import type { ProfileOptions, ProfileSettings } from "../options.js";
import { checkProfileOptions } from "../settings.js";
import { decodeGrid, type Grid, prefillGrid, type SweepPoint } from "./grid.js";

export interface Sweep {
  settings: ProfileSettings;
  method: Method;
  limits: ProfileLimits;
  points: SweepPoint[];
  /** The deployment's warnings, and then the grids'. */
  warnings: Warning[];
}

const openers: Record<ProfileSettings["method"], (settings: ProfileSettings) => Promise<Method>> = {
  // It is loaded here, so that an estimate does not wait for the load generator.
  server: async (settings) => (await import("../methods/server.js")).openServer(settings),
  roofline: openRoofline,
  aiconfigurator: openAiconfigurator,
};

/** Closes the method once `work` has ended. */
export async function withSweep<Result>(
  options: ProfileOptions,
  work: (sweep: Sweep) => Promise<Result>,
): Promise<Result> {
  const settings = checkProfileOptions(options);
  const method = await openers[settings.method](settings);
  try {
    const limits = limitsOf(settings, method.deployment);
    const grids = gridsOf(settings, limits);
    const points = grids.flatMap((grid) => grid.points);
    const warnings = [...method.deployment.warnings, ...grids.flatMap((grid) => grid.warnings)];
    return await work({ settings, method, limits, points, warnings });
  } finally {
    await method.close();
  }
}

function limitsOf(settings: ProfileSettings, deployment: Deployment): ProfileLimits {
  const source = settings.method === "server" ? "server" : "config";
  const maxKvTokens = settings.maxKvTokens ?? deployment.maxKvTokens;
  // A prefill sweep holds one prompt a rank, so it can do without the capacity.
  if (maxKvTokens === undefined && settings.sweep !== "prefill") {
    throw ProfilerError.blameOption(
      "maxKvTokens",
      `the KV capacity is not stated by the ${source}, so give it`,
    );
  }
  const maxContextLength = settings.maxContextLength ?? deployment.maxContextLength;
  if (maxContextLength === undefined) {
    throw ProfilerError.blameOption(
      "maxContextLength",
      `the context limit is not stated by the ${source}, so give it`,
    );
  }
  return {
    maxKvTokens: maxKvTokens ?? Infinity,
    maxContextLength,
    maxRunningRequests: settings.maxRunningRequests ?? deployment.maxRunningRequests,
    attentionDpSize: deployment.attentionDpSize,
  };
}

function gridsOf(settings: ProfileSettings, limits: ProfileLimits): Grid[] {
  const { sweep, prefillGranularity, interpolationGranularity, osl } = settings;
  const grids: Grid[] = [];
  if (sweep !== "decode") grids.push(prefillGrid(limits, prefillGranularity));
  if (sweep !== "prefill") grids.push(decodeGrid(limits, interpolationGranularity, osl));
  return grids;
}
