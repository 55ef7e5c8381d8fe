import type { EngineMetrics } from "../metrics.js";

export const dynamoMetrics: EngineMetrics = {};
