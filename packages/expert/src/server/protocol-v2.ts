import type { ConnectRouter } from "@connectrpc/connect";
import { ComputationServiceV2, type ExecuteRequest, ExecuteResponseSchema } from "@llmkit/proto";
import { bytesPerElement, dtypes } from "@llmkit/tensor";
import { Refusal, reasons } from "../rpc/refusal.js";
import { wireDtypes } from "../rpc/wire-dtypes.js";
import { checkDemands, type Decoded, type Served, serveCall } from "./serve-call.js";

/** There is no controller, so no topology version is ever stale. */
export function routeProtocolV2(router: ConnectRouter, served: Served): void {
  router.service(ComputationServiceV2, {
    async execute(request, context) {
      const refusal = await serveCall(context, served, () => decode(request, served));
      if (!refusal) return {};
      const { code, retryable } = reasons[refusal.reason];
      const value = { code, retryable, unavailableExpertIds: refusal.experts, diagnostic: refusal.message };
      return { result: { case: "error", value } };
    },
  });
}

function decode(request: ExecuteRequest, { held, hiddenSize, demands }: Served): Decoded {
  const { layerId: layer, tokenCount: tokens, hiddenDim, topK, hiddenStates: data } = request;
  const dtype = dtypes.find((each) => wireDtypes[each] === request.dtype);
  if (!dtype)
    throw new Refusal("unsupported", `dtype ${request.dtype} is none of 1 (fp16), 2 (bf16) and 3 (fp32)`);
  checkDemands(demands, { instanceId: String(request.instanceId), dtype });
  if (tokens === 0 || topK === 0) throw invalid("token_count and top_k must be at least 1");
  if (hiddenDim !== hiddenSize) throw invalid(`hidden_dim is ${hiddenDim}, but the model's is ${hiddenSize}`);
  if (topK !== (demands.topK ?? topK))
    throw invalid(`this worker takes a top_k of ${demands.topK}, not ${topK}`);
  const checkLength = (name: string, { length }: Uint8Array, each: number, width: number): void => {
    if (length !== tokens * each * width)
      throw invalid(
        `${name} has ${length} bytes, but ${tokens} x ${each} values take ${tokens * each * width}`,
      );
  };
  checkLength("hidden_states", data, hiddenSize, bytesPerElement(dtype));
  checkLength("expert_ids", request.expertIds, topK, 4);
  checkLength("routing_weights", request.routingWeights, topK, 4);

  // Copied, since a field may start at any byte.
  const ids = new Int32Array(new Uint8Array(request.expertIds).buffer);
  const weights = new Float32Array(new Uint8Array(request.routingWeights).buffer);
  const faulty = weights.findIndex(
    (weight, slot) => !Number.isFinite(weight) || (ids[slot] === -1 && weight !== 0),
  );
  if (faulty >= 0) {
    const rule = ids[faulty] === -1 ? "0 in a slot of -1" : "finite";
    throw invalid(
      `token ${Math.floor(faulty / topK)} has a routing weight of ${weights[faulty]}, which must be ${rule}`,
    );
  }
  return {
    ...{ layer, ids },
    job: held.routed(layer, { dtype, shape: [tokens, hiddenSize], data }, { topK, ids, weights }),
    bytes: data.length + 2 * ids.byteLength,
    encode: (output) => ({ field: ExecuteResponseSchema.field.partialOutput, pieces: [output.data] }),
  };
}

function invalid(problem: string): Refusal {
  return new Refusal("invalid", problem);
}
