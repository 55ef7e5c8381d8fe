// Reads a base URL: where the server is, and where its routes may be.
import type { OptionsOf } from "@llmkit/core";
import type { Route } from "@llmkit/engines";
import { LoadError } from "../error.js";
import { shorten } from "../metrics/failures.js";
import { DEFAULT_HOST, DEFAULT_PORT, type targetOptions } from "../option-table.js";
import type { Endpoint } from "../wire/connections.js";
import type { Failure } from "../wire/failure.js";
import { isOpenAiRoute } from "../wire/request.js";
import { asksForKey, Credentials } from "./credentials.js";
import { Secrets } from "./secrets.js";

/** Where a server is, and the keys and headers for it. */
export interface TargetOptions extends OptionsOf<typeof targetOptions> {}

export interface ServerTarget {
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
  named?: RoutePath;
  credentials: Credentials;
  secrets: Secrets;
}

/** A route, and a path at which the server may have it. */
export interface RoutePath {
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

export function parseTarget(options: TargetOptions & { extraRequestBody?: unknown }): ServerTarget {
  const url = parseUrl(options.baseUrl ?? `http://${DEFAULT_HOST}:${DEFAULT_PORT}`);
  const path = url.pathname.replace(/\/+$/, "");
  const route = (Object.keys(routeEndings) as Route[]).find((name) => path.endsWith(routeEndings[name]));
  const basePath = route ? path.slice(0, -routeEndings[route].length) : path;
  const pathPrefix = basePath.replace(/\/v1$/, "");
  const tls = url.protocol === "https:";
  const endpoint = {
    host: hostToConnectTo(url),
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

function hostToConnectTo({ hostname }: URL): string {
  // Users copy the address that the server listens on, which is not one to connect to.
  if (hostname === "0.0.0.0") return "127.0.0.1";
  // A URL has brackets around an IPv6 address.
  return hostname.replace(/^\[|\]$/g, "");
}

/** OpenAI's SDK puts the routes right after the base URL, while SGLang's benchmark adds `/v1`. Users type both. */
function apiRootsOf(basePath: string): string[] {
  if (basePath.endsWith("/v1")) return [basePath];
  const hasVersion = /\/v\d/.test(basePath);
  return hasVersion ? [basePath, `${basePath}/v1`] : [`${basePath}/v1`, basePath];
}

/** Where a route may be, likeliest first. `listedAt` is the root under which the server listed its models. */
export function pathsOf(target: ServerTarget, route: Route, listedAt?: string): RoutePath[] {
  if (target.named?.route === route) return [target.named];
  const ending = routeEndings[route];
  if (!isOpenAiRoute(route)) return [{ route, path: target.pathPrefix + ending }];
  const roots = new Set([listedAt ?? target.apiRoots[0], ...target.apiRoots]);
  return Array.from(roots, (root) => ({ route, path: root + ending }));
}

/** A failure's message as it may be shown: with no secret, and with the reason if a key was held back. */
export function explainFailure(target: ServerTarget, { status, message }: Failure): string {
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
    throw LoadError.invalidOption("baseUrl", "has a / or # in its password; write it as %2F or %23");
  }
  if (url && /^https?:$/.test(url.protocol)) return url;
  // The text is not quoted, since it may hold a password.
  throw LoadError.invalidOption("baseUrl", "must be an http or https URL");
}
