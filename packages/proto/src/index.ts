export {
  ExpertComputation,
  type ExpertForwardReply,
  ExpertForwardReplySchema,
  type ExpertForwardRequest,
  ExpertForwardRequestSchema,
} from "./gen/ek/expert_pb.js";
export {
  ComputationService as ComputationServiceV1,
  type ForwardReq,
  type ForwardReq_SequenceInfo,
  ForwardReqSchema,
  type ForwardResp,
  ForwardRespSchema,
} from "./gen/ek/worker/v1/expert_pb.js";
export {
  ActivationDType,
  ComputationService as ComputationServiceV2,
  type ComputeError,
  ComputeErrorCode,
  ComputeErrorSchema,
  type ExecuteRequest,
  ExecuteRequestSchema,
  type ExecuteResponse,
  ExecuteResponseSchema,
} from "./gen/ek/worker/v2/computation_pb.js";
export {
  Health,
  type HealthCheckRequest,
  HealthCheckRequestSchema,
  type HealthCheckResponse,
  HealthCheckResponse_ServingStatus,
  HealthCheckResponseSchema,
} from "./gen/grpc/health/v1/health_pb.js";
export * from "./gen/grpc/reflection/v1/reflection_pb.js";
