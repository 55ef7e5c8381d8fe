// What a server says it can hold, and where that disagrees with the options.
import { findEngine, type ServerLimits } from "@llmkit/engines";
import type { Client, ServerDescription } from "@llmkit/load";
import type { Warning } from "@llmkit/results";
import type { ProfileSettings } from "../options.js";

/** A server of an unknown engine states no limits, so the options must give them. */
export async function readLimits(client: Client): Promise<ServerLimits> {
  const engine = findEngine(client.server.engine);
  return (await engine?.readLimits?.((path) => client.get(path), client.server)) ?? {};
}

/** Warns where the options and the server disagree, or where neither knows. */
export function limitWarnings(
  settings: ProfileSettings,
  limits: ServerLimits,
  server: ServerDescription,
): Warning[] {
  const { attentionDpSize, numGpus: givenGpus } = settings;
  const { capacityGuess, dpSize, numGpus: statedGpus } = limits;
  const warnings: Warning[] = [];
  if (capacityGuess && settings.maxKvTokens === undefined) {
    warnings.push({ code: "capacity-guessed", severity: "note", message: capacityGuess });
  }
  if (dpSize !== undefined && attentionDpSize !== undefined && dpSize !== attentionDpSize) {
    const message = `the server has ${dpSize} data-parallel ranks, and the attention DP size is ${attentionDpSize}`;
    warnings.push({ code: "dp-mismatch", severity: "note", message });
  }
  if (statedGpus !== undefined && givenGpus !== undefined && statedGpus !== givenGpus) {
    const message = `the server states ${statedGpus} GPUs, and the figures are for ${givenGpus}`;
    warnings.push({ code: "gpus-mismatch", severity: "note", message });
  }
  if (statedGpus === undefined && givenGpus === undefined && !server.simulated) {
    const assumed = (attentionDpSize ?? dpSize ?? 1) > 1 ? "one a rank" : "one";
    const message = `the server does not state its GPUs, so the figures are for ${assumed}; give their number`;
    warnings.push({ code: "gpus-assumed", severity: "note", message });
  }
  const exceeded = exceededLimits(settings, limits, server);
  if (exceeded.length > 0) {
    const message = `the server states ${exceeded.join(", and ")}, so the profile may state a limit that the server does not have`;
    warnings.push({ code: "beyond-server", severity: "inconclusive", message });
  }
  return warnings;
}

/** Describes each limit that the options put above the server's own. */
function exceededLimits(
  settings: ProfileSettings,
  limits: ServerLimits,
  server: ServerDescription,
): string[] {
  const statedKvTokens = limits.capacityGuess ? undefined : limits.maxKvTokens;
  const statedRunning = limits.maxRunning ?? server.maxRunning;
  const comparisons = [
    { unit: "KV tokens", given: settings.maxKvTokens, stated: statedKvTokens },
    { unit: "tokens of context", given: settings.maxContextLength, stated: server.contextLength },
    { unit: "running requests", given: settings.maxRunningRequests, stated: statedRunning },
  ];
  return comparisons
    .filter(({ given = 0, stated = Infinity }) => given > stated)
    .map(({ unit, given, stated }) => `${stated} ${unit}, not ${given}`);
}
