// Reads FP8, MXFP4 and NVFP4. A weight is its small float times the scale of its block, and NVFP4 has a further
// scale for the whole matrix.
import type { ScaleSpan } from "@llmkit/model";
import { elementCount } from "@llmkit/tensor";
import { layoutOf } from "../../quantized/formats.js";
import type { QuantizedMatrix } from "../../quantized/layout.js";
import { badCheckpoint, unsupportedCheckpoint } from "../checkpoint-errors.js";
import { type FileTensor, readBytes, readFloats, requireShape } from "../file-tensor.js";
import {
  type MatrixTensors,
  readScales,
  requireFit,
  scalesOf,
  scaleTypeOf,
  unpackNibbles,
} from "./matrix-tensors.js";

export function fp8Matrix(tensors: MatrixTensors): QuantizedMatrix {
  const { values, stack, rows, columns } = tensors;
  requireShape(values, [...stack, rows, columns], "the config gives");
  const scales = scalesOf(tensors);
  const span = spanOf(tensors, scales);
  const blocksDown = Math.ceil(rows / span.rows);
  const blocksAcross = Math.ceil(columns / span.columns);
  // The blocks at a matrix's lower edge may be short, so the next matrix of a stack starts new ones.
  const blockRowOf = (row: number): number =>
    Math.floor(row / rows) * blocksDown + Math.floor((row % rows) / span.rows);

  return {
    layout: { ...layoutOf("fp8"), groupSize: span.columns, scaleType: scaleTypeOf(scales) },
    factor: 1,
    async readRows(firstRow, count) {
      const firstBlockRow = blockRowOf(firstRow);
      const blockRows = blockRowOf(firstRow + count - 1) - firstBlockRow + 1;
      const blockScales = await readScales(scales, firstBlockRow * blocksAcross, blockRows * blocksAcross);
      const rowScales = new Float32Array(count * blocksAcross);
      for (let row = 0; row < count; row++) {
        const start = (blockRowOf(firstRow + row) - firstBlockRow) * blocksAcross;
        rowScales.set(blockScales.subarray(start, start + blocksAcross), row * blocksAcross);
      }
      return { codes: await readBytes(values, firstRow * columns, count * columns), scales: rowScales };
    },
  };
}

/** The weights that share a scale: a block that the config names, a row, or the whole matrix. */
function spanOf(
  { values, stack, rows, columns, quantization }: MatrixTensors,
  scales: FileTensor,
): ScaleSpan {
  const blocks = (quantization?.spans ?? []).filter((span) => span.columns < Infinity);
  const shapeFor = (span: ScaleSpan): number[] => [
    ...stack,
    Math.ceil(rows / span.rows),
    Math.ceil(columns / span.columns),
  ];
  const block = blocks.find((span) => shapeFor(span).join() === scales.shape.join());
  if (block) return block;

  const sizes = scales.shape.slice(stack.length);
  if (scales.shape.slice(0, stack.length).join() === stack.join()) {
    if (elementCount(sizes) === 1) return { rows, columns };
    if (elementCount(sizes) === rows && sizes[0] === rows) return { rows: 1, columns };
  }
  if (blocks.length === 0) {
    throw unsupportedCheckpoint(`${values.name} is FP8 in blocks, without a weight_block_size in the config`);
  }
  const need = `blocks of ${blocks[0].rows} x ${blocks[0].columns} need [${shapeFor(blocks[0]).join(", ")}]`;
  throw badCheckpoint(`${scales.name} has shape [${scales.shape.join(", ")}], but ${need}`);
}

export async function fp4Matrix(tensors: MatrixTensors): Promise<QuantizedMatrix> {
  const { values, stack, rows, columns, multiplier, divisor } = tensors;
  const scales = scalesOf(tensors, "multiplier", "divisor");
  const scaleType = scaleTypeOf(scales);
  if (scaleType !== "e8m0" && scaleType !== "e4m3") {
    const kind = `${values.dtype} with ${scales.dtype} scales`;
    throw unsupportedCheckpoint(
      `${values.name} is ${kind}; of 4-bit weights in bytes, only MXFP4 and NVFP4 are computed`,
    );
  }
  const layout = requireFit(tensors, layoutOf(scaleType === "e8m0" ? "mxfp4" : "nvfp4"));
  const groups = columns / layout.groupSize;
  // gpt-oss gives each group's bytes a dimension of their own.
  const rowShape = values.shape.length > stack.length + 2 ? [groups, layout.groupSize / 2] : [columns / 2];
  requireShape(values, [...stack, rows, ...rowShape], "the config gives");
  requireShape(scales, [...stack, rows, groups], `${layout.format} needs`);
  if (scaleType === "e4m3" && !multiplier && !divisor) {
    throw badCheckpoint(`the checkpoint has no global scale for ${values.name}`);
  }

  return {
    layout,
    factor: (await readGlobalScale(multiplier)) / (await readGlobalScale(divisor)),
    readRows: async (firstRow, count) => ({
      codes: unpackNibbles(await readBytes(values, (firstRow * columns) / 2, (count * columns) / 2)),
      scales: await readScales(scales, firstRow * groups, count * groups),
    }),
  };
}

async function readGlobalScale(tensor: FileTensor | undefined): Promise<number> {
  if (!tensor) return 1;
  if (elementCount(tensor.shape) !== 1) requireShape(tensor, [], "a global scale needs");
  const [scale] = await readFloats(tensor, 0, 1);
  return scale;
}
