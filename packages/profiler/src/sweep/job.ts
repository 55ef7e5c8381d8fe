// A method that is open, with its limits and its points.
import type { Warning } from "@llmkit/results";
import { invalidOption } from "../error.js";
import { openAiconfigurator } from "../methods/aiconfigurator.js";
import type { Deployment, Method } from "../methods/method.js";
import { openRoofline } from "../methods/roofline.js";
import type { ProfileOptions } from "../options.js";
import { type Settings, settle } from "../settings.js";
import { decodeGrid, type Limits, type Point, prefillGrid } from "./grid.js";

export interface Job {
  settings: Settings;
  method: Method;
  limits: Limits;
  points: Point[];
  warnings: Warning[];
}

const openers: Record<Settings["method"], (settings: Settings) => Promise<Method>> = {
  // Loaded here, so that an estimate does not pay for the load generator.
  server: async (settings) => (await import("../methods/server.js")).openServer(settings),
  roofline: openRoofline,
  aiconfigurator: openAiconfigurator,
};

export async function withJob<Result>(
  options: ProfileOptions,
  work: (job: Job) => Promise<Result>,
): Promise<Result> {
  const settings = settle(options);
  const method = await openers[settings.method](settings);
  try {
    const { sweep, interpolationGranularity, prefillGranularity, osl } = settings;
    const limits = limitsOf(settings, method.deployment);
    const grids = [
      ...(sweep === "decode" ? [] : [prefillGrid(limits, prefillGranularity)]),
      ...(sweep === "prefill" ? [] : [decodeGrid(limits, interpolationGranularity, osl)]),
    ];
    const warnings = [...method.deployment.warnings, ...grids.flatMap((grid) => grid.warnings)];
    return await work({ settings, method, limits, points: grids.flatMap((grid) => grid.points), warnings });
  } finally {
    await method.close();
  }
}

function limitsOf(settings: Settings, deployment: Deployment): Limits {
  const limit = (option: "maxKvTokens" | "maxContextLength", what: string): number => {
    const value = settings[option] ?? deployment[option];
    if (value === undefined)
      throw invalidOption(
        option,
        `${what} is not stated by the ${settings.method === "server" ? "server" : "config"}, so give it`,
      );
    return value;
  };
  return {
    // A prefill sweep holds one prompt a rank, so it can do without the capacity.
    maxKvTokens:
      settings.sweep === "prefill"
        ? (settings.maxKvTokens ?? deployment.maxKvTokens ?? Infinity)
        : limit("maxKvTokens", "the KV capacity"),
    maxContextLength: limit("maxContextLength", "the context limit"),
    maxRunningRequests: settings.maxRunningRequests ?? deployment.maxRunningRequests,
    attentionDpSize: settings.attentionDpSize,
  };
}
