export {
  ExpertComputation,
  type ExpertForwardReply,
  ExpertForwardReplySchema,
  type ExpertForwardRequest,
  ExpertForwardRequestSchema,
} from "./gen/ek/expert_pb.js";
