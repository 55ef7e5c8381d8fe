export { HubError, type HubErrorCode } from "./error.js";
export { findModelFile, type ResolveOptions, resolveModelFile } from "./resolve.js";
