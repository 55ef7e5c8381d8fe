import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { startSimulator } from "@llmkit/simulator";
import { onTestFinished } from "vitest";
import { scratchFolder } from "../../../test/scratch.js";
import { runProfile } from "../src/index.js";
import { llama8b } from "./models.js";

const published = fileURLToPath(new URL("../../../../shared/data/dynamo/", import.meta.url));
export const hasPublished = existsSync(published);
export const measuredH200 = join(published, "llama-8b-measured-h200");
export const estimatedH200 = join(published, "qwen3-32b-estimated-h200");

export const codesOf = ({ warnings }) => warnings.map(({ code }) => code);

/** A roofline profile of Llama 3.1 8B on an H200. */
export async function estimated(options = {}) {
  const folder = scratchFolder({ "config.json": JSON.stringify(llama8b) });
  const all = {
    method: "roofline",
    model: folder,
    gpu: "h200",
    maxContextLength: 16_384,
    workDir: folder,
    ...options,
  };
  return { workDir: all.workDir, result: await runProfile(all) };
}

/** A small simulator, and the options that sweep it in four points. */
export async function served(simulatorOptions = {}) {
  const server = await startSimulator({
    ttftMs: 1,
    // Slow enough that a busy machine does not read a whole reply at once.
    tpotMs: 60,
    kvTokens: 2000,
    contextLength: 1000,
    ...simulatorOptions,
  });
  onTestFinished(() => server.close());
  return {
    server,
    options: { baseUrl: server.url, workDir: scratchFolder(), osl: 8, interpolationGranularity: 2 },
  };
}

/** A batching simulator that states neither its running limit nor its KV capacity. */
export function servedSilently(simulatorOptions = {}) {
  return served({
    timing: "batching",
    ttftMs: undefined,
    tpotMs: undefined,
    decodeBaseMs: 30,
    decodeMsPerSequence: 1,
    faults: [{ kind: "empty-server-info" }],
    ...simulatorOptions,
  });
}

/** The concurrencies of a result's decode points, by input length. */
export function rowsOf({ cases }) {
  const rows = {};
  for (const { params } of cases.filter((each) => each.params.sweep === "decode")) {
    rows[params.isl] = [...(rows[params.isl] ?? []), params.concurrency];
  }
  return rows;
}

/** Every file under a folder, with its content. */
export function filesIn(folder) {
  const names = readdirSync(folder, { recursive: true }).filter((name) =>
    statSync(join(folder, name)).isFile(),
  );
  return Object.fromEntries(names.map((name) => [name, readFileSync(join(folder, name), "latin1")]));
}

/** The points of an unfinished sweep that passed and do not blame the client, as on a busy machine one may. */
export function resumableIn(workDir) {
  const points = Object.entries(filesIn(workDir))
    .filter(([name]) => /-unfinished.*\.json$/.test(name))
    .map(([, text]) => JSON.parse(text));
  return points.filter((point) => point.cases[0].complete && !codesOf(point).includes("client-bound")).length;
}
