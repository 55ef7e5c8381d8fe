export { HubError, type HubErrorCode } from "./error.js";
export { type ResolveOptions, resolveModelFile } from "./resolve.js";
