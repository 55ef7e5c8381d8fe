import type { EngineMetrics } from "../metrics.js";

export const llamaServerMetrics: EngineMetrics = {};
