import type { EngineMetrics } from "../metrics.js";

export const sglangMetrics: EngineMetrics = {};
