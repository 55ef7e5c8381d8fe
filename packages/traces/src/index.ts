export { TraceError, type TraceErrorCode } from "./error.js";
export { openTrace } from "./open.js";
export { type TimeUnit, type TraceFormat, timeUnits, traceFormats, traceOptions } from "./option-table.js";
export { isAgentTrace } from "./recognise.js";
export type {
  AgentSession,
  AgentSessions,
  SessionTurn,
  Trace,
  TraceOptions,
  TraceRequest,
  TraceWarning,
} from "./types.js";
