// Each protocol's request, and how to read its reply.
import type { DescMessage, DescMethodUnary, MessageInitShape, MessageShape } from "@bufbuild/protobuf";
import { checkRouting, ExpertError, invalidInput, type Routing } from "@llmkit/expert-compute";
import {
  ComputationServiceV1,
  ComputationServiceV2,
  ComputeErrorCode,
  ExecuteRequestSchema,
  type ExecuteResponseSchema,
  ExpertComputation,
  type ExpertForwardReplySchema,
  ExpertForwardRequestSchema,
  ForwardReqSchema,
  type ForwardRespSchema,
} from "@llmkit/proto";
import {
  decodeSafetensors,
  decodeTorch,
  encodeSafetensorsPieces,
  encodeTorchPieces,
  type Tensor,
} from "@llmkit/tensor";
import { DEFAULT_V2_INSTANCE_ID } from "../option-table.js";
import type { Attachment } from "../rpc/framing.js";
import { MAX_QUOTED_ERROR_LENGTH, MAX_TENSOR_BYTES } from "../rpc/limits.js";
import { wireDtypes } from "../rpc/wire-dtypes.js";

export interface Exchange<Input extends DescMessage, Output extends DescMessage> {
  method: DescMethodUnary<Input, Output>;
  request: MessageInitShape<Input>;
  attachment: Attachment;
  decode(reply: MessageShape<Output>): Tensor;
}

export interface Target {
  layer: number;
  instanceId?: string;
}

export function exchangeV0(
  input: Tensor,
  layer: number,
  idx: number,
): Exchange<typeof ExpertForwardRequestSchema, typeof ExpertForwardReplySchema> {
  return {
    method: ExpertComputation.method.forward,
    request: { layer, idx, batchSize: input.shape.length > 1 ? input.shape[0] : 1 },
    attachment: { field: ExpertForwardRequestSchema.field.tensor, pieces: encodeTorchPieces(input) },
    decode: ({ outputTensor }) => decodeTorch(outputTensor, { maxBytes: MAX_TENSOR_BYTES }),
  };
}

export function exchangeV1(
  input: Tensor,
  routing: Routing,
  { layer, instanceId, modelName }: Target & { modelName: string },
): Exchange<typeof ForwardReqSchema, typeof ForwardRespSchema> {
  checkRouting(input, routing);
  const { topK, ids } = routing;
  if (ids.includes(-1)) throw invalidInput("protocol v1 cannot skip a slot");
  const [tokens, hiddenSize] = input.shape;
  const sequences = Array.from({ length: tokens }, (_, token) => ({
    experts: Array.from(
      ids.subarray(token * topK, (token + 1) * topK),
      (id) => `${modelName}/l${layer}-e${id}`,
    ),
  }));
  return {
    method: ComputationServiceV1.method.forward,
    request: { instanceId, sequences },
    attachment: { field: ForwardReqSchema.field.tensor, pieces: encodeSafetensorsPieces({ data: input }) },
    decode({ outputTensor }) {
      const output = decodeSafetensors(outputTensor, "data");
      const shape = [tokens, topK, hiddenSize];
      const isExpected = output.shape.join() === shape.join();
      // A bare worker has one expert for each token, and leaves that dimension out.
      const isBare = topK === 1 && output.shape.join() === input.shape.join();
      if (!isExpected && !isBare) {
        throw new Error(`its shape is [${output.shape.join(", ")}], not [${shape.join(", ")}]`);
      }
      return { ...output, shape };
    },
  };
}

export function exchangeV2(
  input: Tensor,
  routing: Required<Routing>,
  { layer, instanceId }: Target,
): Exchange<typeof ExecuteRequestSchema, typeof ExecuteResponseSchema> {
  checkRouting(input, routing);
  const bytesOf = ({ buffer, byteOffset, byteLength }: Int32Array | Float32Array) =>
    new Uint8Array(buffer, byteOffset, byteLength);
  return {
    method: ComputationServiceV2.method.execute,
    request: {
      instanceId: instanceNumber(instanceId),
      layerId: layer,
      dtype: wireDtypes[input.dtype],
      tokenCount: input.shape[0],
      hiddenDim: input.shape[1],
      topK: routing.topK,
      expertIds: bytesOf(routing.ids),
      routingWeights: bytesOf(routing.weights),
    },
    attachment: { field: ExecuteRequestSchema.field.hiddenStates, pieces: [input.data] },
    decode({ result }) {
      if (result.case === "error") {
        const { code, diagnostic } = result.value;
        const name = ComputeErrorCode[code]?.replace("COMPUTE_ERROR_", "") ?? `code ${code}`;
        const message = `${name}: ${diagnostic.slice(0, MAX_QUOTED_ERROR_LENGTH)}`;
        throw new ExpertError("request-failed", message, { cause: result.value });
      }
      if (result.value?.length !== input.data.length) {
        throw new Error(`it has ${result.value?.length ?? 0} bytes, not ${input.data.length}`);
      }
      return { ...input, data: result.value };
    },
  };
}

/** Protocol v2 sends the instance id as a 64-bit number. */
export function instanceNumber(instanceId: string = DEFAULT_V2_INSTANCE_ID): bigint {
  if (/^(0|[1-9]\d{0,19})$/.test(instanceId) && BigInt(instanceId) < 2n ** 64n) return BigInt(instanceId);
  const problem = `must be a whole number below 2^64 in protocol v2, got ${JSON.stringify(instanceId)}`;
  throw ExpertError.invalidOption("instanceId", problem);
}
