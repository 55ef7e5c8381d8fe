export interface EngineMetrics {
  running?: string;
}
