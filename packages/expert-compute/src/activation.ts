// What turns the outputs of an expert's gate and up into its neurons.
import type { ExpertActivation } from "@llmkit/model";

export type Activation = ExpertActivation;

export const activationKinds: readonly Activation["kind"][] = [
  "silu",
  "swiglu-oai",
  "gelu-tanh",
  "situ",
  "relu2",
];

export const SILU: Activation = { kind: "silu" };

/** The constants of GELU's tanh approximation: sqrt(2 / pi), and the factor of the cube. */
export const GELU_FACTOR: number = Math.sqrt(2 / Math.PI);
export const GELU_CUBIC = 0.044715;

/** One neuron, in float64. */
export function activate(activation: Activation, gate: number, up: number): number {
  const { kind, gateLimit = Infinity, upLimit = Infinity, alpha = 1 } = activation;
  const clampedGate = Math.min(gate, gateLimit);
  const clampedUp = Math.max(-upLimit, Math.min(up, upLimit));
  switch (kind) {
    case "silu":
      return clampedGate * sigmoid(clampedGate) * clampedUp;
    case "swiglu-oai":
      return clampedGate * sigmoid(alpha * clampedGate) * (clampedUp + 1);
    case "gelu-tanh":
      return 0.5 * gate * (1 + Math.tanh(GELU_FACTOR * (gate + GELU_CUBIC * gate ** 3))) * up;
    case "situ":
      return softClamp(gate, gateLimit) * sigmoid(gate) * softClamp(up, upLimit);
    case "relu2":
      return Math.max(up, 0) ** 2;
  }
}

function sigmoid(value: number): number {
  return 1 / (1 + Math.exp(-value));
}

function softClamp(value: number, limit: number): number {
  return limit === Infinity ? value : limit * Math.tanh(value / limit);
}
