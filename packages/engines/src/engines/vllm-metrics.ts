import type { EngineMetrics } from "../metrics.js";

export const vllmMetrics: EngineMetrics = {};
