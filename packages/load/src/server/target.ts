// Reads a base URL: where the server is, and where its routes may be.
import { LoadError } from "../error.js";
import { shorten } from "../metrics/failures.js";
import type { Endpoint } from "../wire/connections.js";
import type { Failure } from "../wire/failure.js";
import type { Route } from "../wire/request.js";
import { asksForKey, type CredentialOptions, Credentials } from "./credentials.js";
import { Secrets } from "./secrets.js";

export interface TargetOptions extends CredentialOptions {
  /**
   * As for OpenAI's SDK, or without its `/v1`. A whole route's URL also picks the backend, and a query is sent with
   * every request. Default `http://127.0.0.1:30000`.
   */
  baseUrl?: string;
  /** Accepts any TLS certificate. */
  insecure?: boolean;
}

export interface Target {
  /** Without credentials or query, so it is safe to show. */
  url: string;
  origin: string;
  endpoint: Endpoint;
  /** The path before an engine's own routes, such as `/generate` and `/metrics`. */
  pathPrefix: string;
  /** The paths that may come before OpenAI's routes, likeliest first. */
  apiRoots: string[];
  /** Empty, or starting with `?`. */
  query: string;
  /** The route that the URL named, if it did. */
  named?: Place;
  credentials: Credentials;
  secrets: Secrets;
}

/** A route, and a path at which the server may have it. */
export interface Place {
  route: Route;
  path: string;
}

// The chat route comes first, since its path also ends as that of completions does.
const routeEndings: Record<Route, string> = {
  chat: "/chat/completions",
  completions: "/completions",
  generate: "/generate",
  llama: "/completion",
};

/** Leaves room for our own advice within the length to which messages are cut. */
const MAX_REFUSAL_LENGTH = 200;

export function parseTarget(options: TargetOptions & { extraRequestBody?: unknown }): Target {
  const url = parseUrl(options.baseUrl ?? "http://127.0.0.1:30000");
  const path = url.pathname.replace(/\/+$/, "");
  const route = (Object.keys(routeEndings) as Route[]).find((name) => path.endsWith(routeEndings[name]));
  const basePath = route ? path.slice(0, -routeEndings[route].length) : path;
  const pathPrefix = basePath.replace(/\/v1$/, "");
  const tls = url.protocol === "https:";
  const endpoint = {
    host: url.hostname === "0.0.0.0" ? "127.0.0.1" : url.hostname.replace(/^\[|\]$/g, ""),
    port: Number(url.port) || (tls ? 443 : 80),
    tls,
    insecure: options.insecure ?? false,
  };
  const credentials = new Credentials(url, endpoint, options);
  const sources = {
    values: [options.apiKey],
    urls: [url.href],
    headers: options.headers,
    data: options.extraRequestBody,
  };
  return {
    url: url.origin + pathPrefix,
    origin: url.origin,
    endpoint,
    pathPrefix,
    apiRoots: apiRootsOf(basePath),
    query: url.search,
    named: route && { route, path },
    credentials,
    secrets: new Secrets(sources, credentials),
  };
}

/** OpenAI's SDK puts the routes right after the base URL, while SGLang's benchmark adds `/v1`. Users type both. */
function apiRootsOf(basePath: string): string[] {
  if (basePath.endsWith("/v1")) return [basePath];
  const hasVersion = /\/v\d/.test(basePath);
  return hasVersion ? [basePath, `${basePath}/v1`] : [`${basePath}/v1`, basePath];
}

/** Where a route may be, likeliest first. `listedAt` is the root under which the server listed its models. */
export function placesOf(target: Target, route: Route, listedAt?: string): Place[] {
  if (target.named?.route === route) return [target.named];
  const ending = routeEndings[route];
  if (route === "generate" || route === "llama") return [{ route, path: target.pathPrefix + ending }];
  const roots = new Set([listedAt ?? target.apiRoots[0], ...target.apiRoots]);
  return Array.from(roots, (root) => ({ route, path: root + ending }));
}

/** A failure's message as it may be shown: with no secret, and with the reason if a key was held back. */
export function explainFailure(target: Target, { status, message }: Failure): string {
  const { withheldReason } = target.credentials;
  const masked = target.secrets.serverText.mask(message);
  return withheldReason && asksForKey(status)
    ? `${shorten(masked, MAX_REFUSAL_LENGTH)}; ${withheldReason}`
    : masked;
}

function parseUrl(text: string): URL {
  // A query may hold a URL of its own.
  const hasScheme = /^\s*[a-z][\w+.-]*:\/\//i.test(text);
  const whole = hasScheme ? text.trim() : `http://${text.trim()}`;
  const url = URL.canParse(whole) ? new URL(whole) : undefined;
  // In user:p@ss/word@host the host would be "ss", which would be shown and sent the rest of the login.
  if (url?.username && /[^/]@/.test(url.pathname + url.hash)) {
    const message = "baseUrl has a / or # in its password; write it as %2F or %23";
    throw new LoadError("invalid-option", message, { option: "baseUrl" });
  }
  if (url && /^https?:$/.test(url.protocol)) return url;
  // The text is not quoted, since it may hold a password.
  throw new LoadError("invalid-option", "baseUrl must be an http or https URL", { option: "baseUrl" });
}
