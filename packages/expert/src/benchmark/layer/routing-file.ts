// Reads recorded routing: a token's experts on each line, a NumPy array, or a table of each expert's count.
import { createHash } from "node:crypto";
import { readFile, stat } from "node:fs/promises";
import { basename } from "node:path";
import { formatBytes, LeftOutRows, MIB, messageOf, type RowPlace, readTextFile } from "@llmkit/core";
import { ExpertError, type Layout } from "@llmkit/expert-compute";
import { decodeNpy } from "@llmkit/tensor";
import { addUp } from "./hottest.js";
import { type CountedLayer, type CountRow, countLayers } from "./routing-counts.js";
import { checkLayer, layerPositions, type RoutingRow, tokenPlace } from "./routing-row.js";
import { textRows } from "./routing-text.js";

const MAX_BYTES = 32 * MIB;
const HASH_DIGITS = 12;

export interface RecordedLayer {
  /** `topK` ids for each token. */
  ids: number[];
  /** Where each token is in the file. */
  places: RowPlace[];
}

export interface Recording<Layer = RecordedLayer> {
  /** A recording that names no layers is under `undefined`. */
  layers: Map<number | undefined, Layer>;
  /** A hash of the ids or the counts, so that the file's format does not matter. */
  hash: string;
  /** The lines that have content and are not tokens, such as titles. */
  leftOut: LeftOutRows;
}

export type RoutingFile = ({ kind: "tokens" } & Recording) | ({ kind: "counts" } & Recording<CountedLayer>);

export async function readRecording(path: string, layout: Layout): Promise<RoutingFile> {
  const countRows: CountRow[] = [];
  const layers: Recording["layers"] = new Map();
  const leftOut = new LeftOutRows(basename(path));
  const add = (row: RoutingRow): void => {
    if (row.counted) {
      countRows.push(row as CountRow);
      return;
    }
    const experts = checkExperts(row, layout);
    const layer = checkLayer(row, layout);
    const recorded = layers.get(layer) ?? { ids: [], places: [] };
    recorded.ids.push(...experts);
    recorded.places.push(row.place);
    layers.set(layer, recorded);
  };
  try {
    if (/\.npy$/i.test(path)) {
      for (const row of arrayRows(await readBytes(path), layout)) add(row);
    } else {
      const text = await readTextFile(path, MAX_BYTES);
      for await (const row of textRows(text, layout, leftOut)) add(row);
    }
    if (countRows.length > 0) {
      const counted = countLayers(countRows, layout, leftOut);
      return {
        kind: "counts",
        layers: counted,
        hash: hashOf(counted, ({ counts }) => [...addUp(counts)]),
        leftOut,
      };
    }
    if (layers.size === 0) throw new Error("it has no tokens");
    if (layers.size > 1 && layers.has(undefined)) throw new Error("only some of its tokens name a layer");
  } catch (error) {
    let message = messageOf(error);
    if (!message.includes(path)) message = `${path}: ${message}`;
    // A misspelt distribution is taken for a path, and arrives here.
    if (message.endsWith("no such file")) message += "; give uniform, skewed or a recording";
    throw ExpertError.blameOption("routing", message);
  }
  return { kind: "tokens", layers, hash: hashOf(layers, ({ ids }) => ids), leftOut };
}

/** Stored results hold this hash, so what goes into it must not change. */
function hashOf<Layer>(layers: Recording<Layer>["layers"], numbersOf: (layer: Layer) => number[]): string {
  const sorted = [...layers].sort(([a], [b]) => Number(a) - Number(b));
  const numbersByLayer = sorted.map(([layer, recorded]) => [layer, numbersOf(recorded)]);
  return createHash("sha256").update(JSON.stringify(numbersByLayer)).digest("hex").slice(0, HASH_DIGITS);
}

function checkExperts({ where, experts }: RoutingRow, { topK, numExperts }: Layout): number[] {
  if (!Array.isArray(experts) || !experts.every(Number.isInteger)) {
    throw new Error(`${where} is not a list of expert ids`);
  }
  if (experts.length !== topK) {
    throw new Error(`${where} has ${experts.length} experts, but top-k is ${topK}`);
  }
  const unknownId = experts.find((id) => id < 0 || id >= numExperts);
  if (unknownId !== undefined) {
    throw new Error(`${where} has expert ${unknownId}, out of the range 0 to ${numExperts - 1}`);
  }
  if (new Set(experts).size < topK) throw new Error(`${where} names an expert twice`);
  // The order of a token's slots changes nothing, so the ids are sorted for the hash.
  return experts.sort((a, b) => a - b);
}

async function readBytes(path: string): Promise<Uint8Array> {
  const found = await stat(path).catch(() => undefined);
  if (!found?.isFile()) throw new Error("no such file");
  if (found.size > MAX_BYTES) throw new Error(`it is larger than ${formatBytes(MAX_BYTES)}`);
  return readFile(path);
}

function* arrayRows(bytes: Uint8Array, layout: Layout): Generator<RoutingRow> {
  const { shape, values } = decodeNpy(bytes);
  if (shape.length !== 2 && shape.length !== 3) {
    throw new Error("its shape is not [tokens, k] or [tokens, layers, k]");
  }
  const hasLayers = shape.length === 3;
  const layers = hasLayers ? shape[1] : 1;
  const topK = shape[shape.length - 1];
  const positions = hasLayers ? layerPositions(layers, layout) : [{ layer: undefined, position: 0 }];
  for (let token = 0; token < shape[0] && topK > 0; token++) {
    const location = tokenPlace(token);
    for (const { layer, position } of positions) {
      const at = (token * layers + position) * topK;
      yield { ...location, layer, experts: values.slice(at, at + topK) };
    }
  }
}
