// The 80% interval of an estimate. It comes from the errors on measured runs that the fit did not see, and is widened
// for each way in which the question is unlike all of those runs.
import type { AttentionLayer, GpuArchitecture, Placement } from "@llmkit/model";

export const QUANTITIES = ["tpot", "ttft", "throughput"] as const;
export type Quantity = (typeof QUANTITIES)[number];

/** The bounds, as logarithms of the true figure over the estimate. */
export interface LogInterval {
  low: number;
  high: number;
}

/** What the measured runs cover, and how far off the estimate was on them. `pnpm fit:estimate` writes it. */
export interface Evidence {
  errors: Record<Quantity, LogInterval>;
  /** The GPUs that have many runs, and their architectures. */
  gpus: string[];
  architectures: GpuArchitecture[];
  /** The half-width of the error on GPUs of other architectures, when they were left out of the fit. */
  otherArchitectureError: number;
  maxTokens: number;
  maxConcurrency: number;
  /** How much the errors of one set-up vary with its load, as a standard deviation. calibration.ts uses it. */
  loadErrors: Record<Quantity, number>;
}

/** One way in which a question is unlike the runs, and the half-width that it adds. */
export interface Novelty {
  reason: string;
  error: number;
}

// No runs exist from which these half-widths could be measured, so they are judgements.
const SMALL_DOUBT = 0.12;
const MEDIUM_DOUBT = 0.2;
const LARGE_DOUBT = 0.35;

export function noveltiesOf(
  { gpu, gpus, attentionDp, shape, weights }: Placement,
  load: { tokens: number; concurrency: number },
  evidence: Evidence,
): Novelty[] {
  const isKnownArchitecture = evidence.architectures.some((name) => name === gpu.architecture);
  const mainKind = shape.isMoe ? weights.expertKind : weights.layerKind;
  const checks: (Novelty & { holds: boolean })[] = [
    {
      holds: !isKnownArchitecture,
      reason: `few or no measured runs are on a GPU like the ${gpu.name}`,
      error: evidence.otherArchitectureError,
    },
    {
      holds: isKnownArchitecture && !evidence.gpus.includes(gpu.name),
      reason: `the measured runs are on siblings of the ${gpu.name}`,
      error: SMALL_DOUBT,
    },
    {
      holds: gpus > 1 && (!gpu.hasDirectLink || gpus > Number(gpu.linkedGpus)),
      reason: "no measured run has GPUs that talk over PCIe or a network",
      error: LARGE_DOUBT,
    },
    { holds: attentionDp > 1, reason: "few measured runs have attention DP", error: SMALL_DOUBT },
    {
      holds: shape.attention.some(isUnmeasuredLayer) || !shape.knownFamily,
      reason: "no measured run has layers like this model's",
      error: MEDIUM_DOUBT,
    },
    {
      holds: mainKind === "weight-only",
      reason: "no measured run has weights in this format",
      error: MEDIUM_DOUBT,
    },
    {
      holds: load.tokens > evidence.maxTokens,
      reason: `no measured run has requests of over ${evidence.maxTokens} tokens`,
      error: MEDIUM_DOUBT,
    },
    {
      holds: load.concurrency > evidence.maxConcurrency,
      reason: `no measured run has over ${evidence.maxConcurrency} requests at once`,
      error: MEDIUM_DOUBT,
    },
  ];
  return checks.filter(({ holds }) => holds).map(({ reason, error }) => ({ reason, error }));
}

/** DeepSeek-V4's pooled attention, MiniMax-M3's sparse blocks and Nemotron's single blocks. */
function isUnmeasuredLayer(layer: AttentionLayer): boolean {
  return (
    layer.kind === "compressed" || layer.kind === "none" || (layer.kind === "gqa" && Boolean(layer.sparse))
  );
}

/** Independent errors add as squares. */
export function widen({ low, high }: LogInterval, novelties: Novelty[]): LogInterval {
  const errors = novelties.map(({ error }) => error);
  return { low: -Math.hypot(low, ...errors), high: Math.hypot(high, ...errors) };
}
