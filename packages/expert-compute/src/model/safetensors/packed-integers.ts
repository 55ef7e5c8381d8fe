// Reads the 4-bit integers of compressed-tensors, GPTQ and AWQ. Each packs eight of them into an int32, lowest
// first, and a weight is (code - zero point) * scale. They differ in the direction that they pack along.
import { elementCount } from "@llmkit/tensor";
import { layoutOf } from "../../quantized/formats.js";
import { allocateRows, type QuantizedLayout, type QuantizedMatrix } from "../../quantized/layout.js";
import { badCheckpoint, unsupportedCheckpoint } from "../checkpoint-errors.js";
import { type FileTensor, floatDtypeOf, readBytes, readFloats, requireShape } from "../file-tensor.js";
import { type MatrixTensors, requireFit, scalesOf, unpackNibbles } from "./matrix-tensors.js";

const CODES_PER_WORD = 8;
const WORD_BYTES = 4;
/** Where each of eight neighbouring outputs sits in one of AWQ's words. */
const AWQ_PLACES = [0, 4, 1, 5, 2, 6, 3, 7];
/** GPTQ's first format stores its zero points less one, by subtracting this from each word. */
const ONE_IN_EACH_CODE = 0x11111111;

/** How the readers below find one weight's code, and one group's scale and zero point. */
interface WholeMatrix {
  codeAt(row: number, column: number): number;
  scaleAt(row: number, group: number): number;
  zeroPointAt?(row: number, group: number): number;
}

/** `pack-quantized` packs a row's codes along the row, and its zero points down the rows. */
export async function compressedTensorsMatrix(tensors: MatrixTensors): Promise<QuantizedMatrix> {
  const { values, rows, columns, zeroPoints } = tensors;
  requireFourBits(tensors, columns / values.shape[values.shape.length - 1]);
  requireShape(values, [rows, wordsFor(columns)], "the config gives");
  const scales = scalesOf(tensors, "zeroPoints", "groupIndex");
  const { groups, ...grouping } = groupingOf(tensors, scales, scales.shape[1]);
  requireShape(scales, [rows, groups], "its groups need");
  if (zeroPoints) requireWords(zeroPoints, [wordsFor(rows), groups]);
  const asymmetry = zeroPoints && ({ codeType: "uint4", minType: "zero-point" } as const);
  const layout = requireFit(tensors, { ...layoutOf("int4"), ...grouping, ...asymmetry });
  const inputOrder = await readInputOrder(tensors, layout);

  if (!zeroPoints && !inputOrder) {
    // The usual checkpoint is in our own order already, and needs no lookup for each weight.
    const readRows: QuantizedMatrix["readRows"] = async (firstRow, count) => ({
      codes: unpackNibbles(await readBytes(values, (firstRow * columns) / 2, (count * columns) / 2)),
      scales: await readFloats(scales, firstRow * groups, count * groups),
    });
    return { layout, factor: 1, readRows };
  }
  return gatheredMatrix(layout, columns, inputOrder, async () => {
    const words = await readWords(values);
    const scaleValues = await readFloats(scales, 0, rows * groups);
    const zeroWords = zeroPoints && (await readWords(zeroPoints));
    return {
      codeAt: (row, column) => codeIn(words[(row * columns + column) >> 3], column & 7),
      scaleAt: (row, group) => scaleValues[row * groups + group],
      zeroPointAt: zeroWords && ((row, group) => codeIn(zeroWords[(row >> 3) * groups + group], row & 7)),
    };
  });
}

/** Both store the matrix as [inputs, outputs]. GPTQ packs its codes along the inputs, and AWQ along the outputs. */
export async function gptqOrAwqMatrix(tensors: MatrixTensors): Promise<QuantizedMatrix> {
  const { values, rows, columns, zeroPoints } = tensors;
  const { format, zeroOffset } = packingOf(tensors);
  const isAwq = format === "awq";
  const wordsAcross = wordsFor(rows);
  requireFourBits(tensors, isAwq ? rows / values.shape[1] : columns / values.shape[0]);
  requireWords(values, isAwq ? [columns, wordsAcross] : [wordsFor(columns), rows]);
  const scales = scalesOf(tensors, "zeroPoints", "groupIndex");
  const { groups, ...grouping } = groupingOf(tensors, scales, scales.shape[0]);
  requireShape(scales, [groups, rows], "its groups need");
  if (!zeroPoints) throw badCheckpoint(`the checkpoint has no qzeros for ${values.name}`);
  requireWords(zeroPoints, [groups, wordsAcross]);
  const layout = requireFit(tensors, { ...layoutOf(format), ...grouping });

  return gatheredMatrix(layout, columns, await readInputOrder(tensors, layout), async () => {
    const words = await readWords(values);
    const scaleValues = await readFloats(scales, 0, groups * rows);
    const zeroWords = (await readWords(zeroPoints)).map((word) => word + zeroOffset);
    const placeOf = (row: number): number => (isAwq ? AWQ_PLACES[row & 7] : row & 7);
    return {
      codeAt: isAwq
        ? (row, column) => codeIn(words[column * wordsAcross + (row >> 3)], AWQ_PLACES[row & 7])
        : (row, column) => codeIn(words[(column >> 3) * rows + row], column & 7),
      scaleAt: (row, group) => scaleValues[group * rows + row],
      zeroPointAt: (row, group) => codeIn(zeroWords[group * wordsAcross + (row >> 3)], placeOf(row)),
    };
  });
}

/** The tensors alone do not show these differences, so the config must. */
function packingOf({ values, quantization }: MatrixTensors): { format: "gptq" | "awq"; zeroOffset: number } {
  const { method = "no method", variant } = quantization ?? {};
  if (method === "awq" && (variant ?? "gemm") === "gemm") return { format: "awq", zeroOffset: 0 };
  if (method === "gptq" && (variant ?? "gptq") === "gptq")
    return { format: "gptq", zeroOffset: ONE_IN_EACH_CODE };
  if (method === "gptq" && variant === "gptq_v2") return { format: "gptq", zeroOffset: 0 };
  const stated = variant ? `${method} in the ${variant} format` : method;
  const known = "only gptq, gptq_v2 and AWQ's gemm are computed";
  throw unsupportedCheckpoint(`${values.name} is packed, and the config names ${stated}; ${known}`);
}

function requireFourBits({ values }: MatrixTensors, codesPerWord: number): void {
  const bits = 32 / codesPerWord;
  // Any other ratio is a tensor of the wrong shape, which is reported as such.
  if (![2, 3, 5, 6, 7, 8].includes(bits)) return;
  throw unsupportedCheckpoint(
    `${values.name} is int${bits}; of packed integers, only 4-bit ones are computed`,
  );
}

function requireWords(tensor: FileTensor, shape: number[]): void {
  if (tensor.dtype !== "I32")
    throw unsupportedCheckpoint(`${tensor.name} is ${tensor.dtype}, where I32 is expected`);
  requireShape(tensor, shape, "the config gives");
}

/** The config's group size comes first, since a row's last group may be short. */
function groupingOf(
  { columns, quantization }: MatrixTensors,
  scales: FileTensor,
  storedGroups = 1,
): Pick<QuantizedLayout, "groupSize" | "scaleType"> & { groups: number } {
  const sizes = (quantization?.spans ?? []).map((span) => Math.min(span.columns, columns));
  const groupSize =
    sizes.find((size) => Math.ceil(columns / size) === storedGroups) ?? Math.ceil(columns / storedGroups);
  return { groupSize, groups: Math.ceil(columns / groupSize), scaleType: floatDtypeOf(scales) };
}

/** Activation ordering gives each input a group of its own choosing. Sorted by it, a group's inputs are neighbours. */
async function readInputOrder(
  { groupIndex, columns }: MatrixTensors,
  { groupSize }: QuantizedLayout,
): Promise<Int32Array | undefined> {
  if (!groupIndex) return undefined;
  requireWords(groupIndex, [columns]);
  const groupOf = await readWords(groupIndex);
  const isInPlace = (input: number, position: number): boolean =>
    groupOf[input] === Math.floor(position / groupSize);
  const order = Int32Array.from(groupOf.keys());
  // compressed-tensors fills an index that it never set with -1.
  if (order.every(isInPlace) || groupOf.every((group) => group === -1)) return undefined;
  order.sort((a, b) => groupOf[a] - groupOf[b] || a - b);
  if (order.every(isInPlace)) return order;
  throw badCheckpoint(`${groupIndex.name} does not put ${groupSize} inputs in each group`);
}

/** A matrix whose rows are scattered over its tensors, which are therefore read whole on first use. */
function gatheredMatrix(
  layout: QuantizedLayout,
  columns: number,
  inputOrder: Int32Array | undefined,
  readWhole: () => Promise<WholeMatrix>,
): QuantizedMatrix {
  const groups = Math.ceil(columns / layout.groupSize);
  let whole: WholeMatrix | undefined;
  return {
    layout,
    factor: 1,
    inputOrder,
    async readRows(firstRow, count) {
      whole ??= await readWhole();
      const { codeAt, scaleAt, zeroPointAt } = whole;
      const { codes, scales, mins } = allocateRows(layout, count, columns);
      for (let row = 0; row < count; row++) {
        for (let position = 0; position < columns; position++) {
          codes[row * columns + position] = codeAt(
            firstRow + row,
            inputOrder ? inputOrder[position] : position,
          );
        }
        for (let group = 0; group < groups; group++) {
          scales[row * groups + group] = scaleAt(firstRow + row, group);
          if (mins && zeroPointAt) mins[row * groups + group] = zeroPointAt(firstRow + row, group);
        }
      }
      return { codes, scales, mins };
    },
  };
}

async function readWords(tensor: FileTensor): Promise<Int32Array> {
  const bytes = await readBytes(tensor, 0, elementCount(tensor.shape) * WORD_BYTES);
  return new Int32Array(bytes.buffer);
}

function codeIn(word: number, place: number): number {
  return (word >> (4 * place)) & 0xf;
}

function wordsFor(codes: number): number {
  return Math.ceil(codes / CODES_PER_WORD);
}
