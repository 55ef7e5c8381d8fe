import type { ConnectRouter } from "@connectrpc/connect";
import { formatBytes, messageOf } from "@llmkit/core";
import { ComputationServiceV1, type ForwardReq, ForwardRespSchema } from "@llmkit/proto";
import { decodeSafetensors, encodeSafetensorsPieces, type Tensor } from "@llmkit/tensor";
import { MAX_MESSAGE_BYTES, MAX_TENSOR_BYTES } from "../rpc/limits.js";
import { Refusal } from "../rpc/refusal.js";
import { checkDemands, type Decoded, type Served, serveCall } from "./serve-call.js";

export function routeProtocolV1(router: ConnectRouter, served: Served): void {
  router.service(ComputationServiceV1, {
    async forward(request, context) {
      const refusal = await serveCall(context, served, () => decode(request, served));
      if (refusal) throw refusal.toStatus();
      return {};
    },
  });
}

function decode(
  { instanceId, sequences, tensor }: ForwardReq,
  { held, demands, bareWorker }: Served,
): Decoded {
  const input = readInput(tensor);
  checkDemands(demands, { instanceId, dtype: input.dtype });
  if (sequences.length === 0 || sequences.length !== input.shape[0])
    throw new Refusal(
      "invalid",
      `there are ${sequences.length} sequences for a tensor of shape [${input.shape.join(", ")}]`,
    );
  const topK = sequences[0].experts.length;
  if (topK === 0 || sequences.some(({ experts }) => experts.length !== topK))
    throw new Refusal("invalid", "each sequence must name the same number of experts, and at least one");
  // v1 cannot pad, so a worker's share of a token's experts may be fewer.
  const most = bareWorker ? 1 : (demands.topK ?? Infinity);
  if (topK > most) throw new Refusal("invalid", `this worker takes a top-k of at most ${most}, not ${topK}`);
  const replyBytes = topK * input.data.length;
  if (replyBytes > MAX_TENSOR_BYTES)
    throw new Refusal(
      "too_large",
      `the reply would take ${formatBytes(replyBytes)}; the limit is ${formatBytes(MAX_MESSAGE_BYTES)}`,
    );

  const { layer, ids } = readIds(sequences.flatMap(({ experts }) => experts));
  return {
    ...{ layer, ids },
    job: held.routed(layer, input, { topK, ids }),
    bytes: Math.max(tensor.length, replyBytes),
    encode: (output) => ({
      field: ForwardRespSchema.field.outputTensor,
      pieces: encodeSafetensorsPieces({ data: bareWorker ? { ...output, shape: input.shape } : output }),
    }),
  };
}

function readInput(bytes: Uint8Array): Tensor {
  try {
    return decodeSafetensors(bytes, "data");
  } catch (error) {
    throw new Refusal("invalid", `the tensor is unreadable as safetensors: ${messageOf(error)}`);
  }
}

function readIds(names: string[]): { layer: number; ids: Int32Array } {
  let layer: number | undefined;
  const ids = Int32Array.from(names, (name) => {
    const [, own, id] = /\/l(\d{1,9})-e(\d{1,9})$/.exec(name) ?? /^(\d{1,9})_(\d{1,9})$/.exec(name) ?? [];
    if (id === undefined)
      throw new Refusal(
        "invalid",
        `the expert id ${JSON.stringify(name.slice(0, 60))} is not MODEL/lLAYER-eINDEX or LAYER_INDEX`,
      );
    layer ??= Number(own);
    if (layer !== Number(own)) throw new Refusal("invalid", `one request names layers ${layer} and ${own}`);
    return Number(id);
  });
  return { layer: Number(layer), ids };
}
