// The bench-serving command that would confirm a plan on real hardware.
import type { Demand } from "../options.js";

// The run lasts this long and has this many requests at the least, so that its percentiles have settled.
const MIN_DURATION_S = 120;
const MIN_REQUESTS = 500;
/** Gamma gaps of this shape are already as good as constant. */
const MAX_BURSTINESS = 1000;

/** Sends the share of the load that one of `replicas` gets. */
export function confirmingCommand(demand: Demand, replicas: number): string {
  const rate = Number((demand.requestRate / replicas).toPrecision(4));
  const parts = ["bench-serving --base-url URL", `--request-rate ${rate}`];
  // Taking turns makes one replica's arrivals more even than the deployment's.
  if (replicas > 1 && demand.routing === "round-robin") {
    parts.push(`--arrival gamma --burstiness ${Math.min(replicas, MAX_BURSTINESS)}`);
  }
  const requests = Math.max(MIN_REQUESTS, Math.ceil(MIN_DURATION_S * rate));
  parts.push(...workloadFlags(demand, requests), `--ttft-ms ${demand.ttftMs}`, `--tpot-ms ${demand.itlMs}`);
  return parts.join(" ");
}

function workloadFlags({ isl, osl, prefixHitRate }: Demand, requests: number): string[] {
  const prefixTokens = Math.min(isl - 1, Math.round(prefixHitRate * isl));
  if (prefixTokens === 0) {
    return [
      `--random-input-len ${isl}`,
      `--random-output-len ${osl}`,
      "--random-range-ratio 1",
      `--num-prompts ${requests}`,
    ];
  }
  return [
    "--dataset-name generated-shared-prefix",
    "--gsp-num-groups 1",
    `--gsp-prompts-per-group ${requests}`,
    `--gsp-system-prompt-len ${prefixTokens}`,
    `--gsp-question-len ${isl - prefixTokens}`,
    `--gsp-output-len ${osl}`,
  ];
}
