// Reads recorded routing: a token's experts on each line, or a NumPy array.
import { createHash } from "node:crypto";
import { readFile, stat } from "node:fs/promises";
import { formatBytes, formatRanges, messageOf, readTextFile } from "@llmkit/system";
import { decodeNpy } from "@llmkit/tensor";
import type { Layout } from "../../model/layout.js";
import { invalidOption } from "../../options.js";

const MAX_BYTES = 32 * 2 ** 20;
const EXPERT_COLUMN =
  /^((e|k|id|top_?k?|slot|experts?)[ _-]?(ids?|idx)?[ _-]?\d+|(experts?|top_?k)[ _-]?(ids?|idx|index)?)$/;

export interface Recording {
  /** `topK` ids for each token, by layer. A recording that names no layers is under `undefined`. */
  ids: Map<number | undefined, number[]>;
  /** Of the ids, so that the file's form does not matter. */
  hash: string;
}

interface Row {
  where: string;
  layer?: unknown;
  experts: unknown;
}

export async function readRecording(path: string, layout: Layout): Promise<Recording> {
  const ids: Recording["ids"] = new Map();
  try {
    for (const row of /\.npy$/i.test(path)
      ? arrayRows(await readBytes(path), layout)
      : textRows(await readTextFile(path, MAX_BYTES))) {
      const { layer, experts } = checkRow(row, layout);
      if (ids.get(layer)?.push(...experts) === undefined) ids.set(layer, experts);
    }
    if (ids.size === 0) throw new Error("it has no tokens");
    if (ids.size > 1 && ids.has(undefined)) throw new Error("only some of its tokens name a layer");
  } catch (error) {
    const problem = messageOf(error).includes(path) ? messageOf(error) : `${path}: ${messageOf(error)}`;
    throw invalidOption(
      "routing",
      problem.endsWith("no such file") ? `${problem}; give uniform, skewed or a recording` : problem,
    );
  }
  const sorted = [...ids].sort(([a], [b]) => Number(a) - Number(b));
  return { ids, hash: createHash("sha256").update(JSON.stringify(sorted)).digest("hex").slice(0, 12) };
}

function checkRow(
  { where, layer, experts }: Row,
  { topK, numExperts, moeLayers }: Layout,
): { layer?: number; experts: number[] } {
  if (!Array.isArray(experts) || !experts.every(Number.isInteger))
    throw new Error(`${where} is not a list of expert ids`);
  if (experts.length !== topK)
    throw new Error(`${where} has ${experts.length} experts, but top-k is ${topK}`);
  const stranger = experts.find((id) => id < 0 || id >= numExperts);
  if (stranger !== undefined)
    throw new Error(`${where} has expert ${stranger}, out of the range 0 to ${numExperts - 1}`);
  if (new Set(experts).size < topK) throw new Error(`${where} names an expert twice`);
  if (layer !== undefined && !moeLayers.includes(layer as number))
    throw new Error(
      `${where} has layer ${JSON.stringify(layer)}, not among the MoE layers ${formatRanges(moeLayers)}`,
    );
  // The order of a token's slots changes nothing.
  return { layer: layer as number | undefined, experts: experts.sort((a, b) => a - b) };
}

async function readBytes(path: string): Promise<Uint8Array> {
  const found = await stat(path).catch(() => undefined);
  if (!found?.isFile()) throw new Error("no such file");
  if (found.size > MAX_BYTES) throw new Error(`it is larger than ${formatBytes(MAX_BYTES)}`);
  return readFile(path);
}

function* arrayRows(bytes: Uint8Array, { moeLayers }: Layout): Generator<Row> {
  const { shape, values } = decodeNpy(bytes);
  if (shape.length !== 2 && shape.length !== 3)
    throw new Error("its shape is not [tokens, k] or [tokens, layers, k]");
  const [layers, topK] = shape.length === 3 ? shape.slice(1) : [1, shape[1]];
  // Engines record either the MoE layers alone, or all layers with filler for the dense ones.
  const isDense = layers === moeLayers.length;
  if (shape.length === 3 && !isDense && layers <= moeLayers[moeLayers.length - 1])
    throw new Error(`it has ${layers} layers, and the model's MoE layers are ${formatRanges(moeLayers)}`);
  for (let token = 0; token < shape[0] && topK > 0; token++) {
    for (const [index, layer] of (shape.length === 3 ? moeLayers : [undefined]).entries()) {
      const at = (token * layers + (isDense ? index : (layer ?? 0))) * topK;
      yield { where: `token ${token}`, layer, experts: values.slice(at, at + topK) };
    }
  }
}

function* textRows(text: string): Generator<Row> {
  const whole = /^\s*\[\s*[[{]/.test(text) ? parseJson(text) : undefined;
  if (Array.isArray(whole)) return yield* whole.map((entry, token) => jsonRow(entry, `token ${token}`));
  let header: string[] | undefined;
  let isFirst = true;
  for (const [index, raw] of text.split(/\r\n?|\n/).entries()) {
    const [line, where] = [raw.trim(), `line ${index + 1} (${raw.trim().slice(0, 40)})`];
    // `sep=;` is a spreadsheet's note to itself, and `#N/A` is its error, not a comment.
    if (/^([\s,;]*$|#(?![A-Z]+[/!?])|sep=.$)/.test(line)) continue;
    const cells = line
      .replace(/[\s,;]+$/, "")
      // Where semicolons or tabs part the cells, a comma is a decimal mark.
      .split([";", "\t", ","].find((mark) => line.includes(mark)) ?? /\s+/)
      .map((cell) => cell.replaceAll('"', "").trim());
    if (/^[[{]/.test(line)) yield jsonRow(parseJson(line), where);
    else if (isFirst && cells.some((cell) => EXPERT_COLUMN.test(cell.toLowerCase())))
      header = cells.map((cell) => cell.toLowerCase());
    else yield tableRow(cells, header, where);
    isFirst = false;
  }
}

function jsonRow(entry: unknown, where: string): Row {
  if (Array.isArray(entry)) return { where, experts: entry };
  const fields = (entry ?? {}) as Record<string, unknown>;
  const layer = Object.values(fields)[layerField(Object.keys(fields))];
  return {
    where,
    layer: layer ?? undefined,
    experts: fields.experts ?? fields.expert_ids ?? fields.topk_ids,
  };
}

function tableRow(cells: string[], header: string[] | undefined, where: string): Row {
  const numbers = cells.map((cell) => (/^-?\d+(\.\d*)?(e\+\d+)?$/i.test(cell) ? Number(cell) : Number.NaN));
  if (!header) return { where, experts: numbers };
  return {
    where,
    layer: numbers[layerField(header)],
    experts: numbers.filter((_, at) => EXPERT_COLUMN.test(header[at] ?? "expert")),
  };
}

/** Any name that may mean the layer counts, since ignoring it would mix the layers' tokens. */
function layerField(names: readonly string[]): number {
  const usual = names.findIndex((name) => /^layer[ _-]?(id|idx|index)?$/i.test(name));
  return usual >= 0 ? usual : names.findIndex((name) => /^(moe[ _-]?)?layer/i.test(name));
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
