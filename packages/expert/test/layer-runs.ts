import { parseResult } from "@llmkit/results";
import { runExpertBenchmark } from "../src/index.js";
import { smallModel, startPair } from "./layers.js";

export const run = async (options) =>
  parseResult(await runExpertBenchmark({ port: 0, batchSize: 5, numRequests: 12, warmupMs: 0, ...options }));
export const valuesOf = ({ metrics }) =>
  Object.fromEntries(Object.entries(metrics).map(([name, { value }]) => [name, value]));
export const codesOf = ({ warnings }) => warnings.map(({ code }) => code);
export const workerWith = async (options) =>
  `localhost:${(await startPair({ ...smallModel, ...options })).server.port}`;
