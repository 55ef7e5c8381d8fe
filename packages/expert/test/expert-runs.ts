import { runExpertBenchmark } from "../src/index.js";

export const shape = { hiddenSize: 32, intermediateSize: 40 };
export const small = { ...shape, port: 0, batchSize: 4, numRequests: 20 };
export const valuesOf = ({ metrics }) =>
  Object.fromEntries(Object.entries(metrics).map(([name, { value }]) => [name, value]));
export const against = (port, options) => runExpertBenchmark({ ...small, mode: "client", port, ...options });
