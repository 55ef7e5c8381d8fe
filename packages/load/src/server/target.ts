// Reads a base URL: where the server is, and where its routes may be.
import { LoadError } from "../error.js";
import { shorten } from "../metrics/failures.js";
import type { Endpoint } from "../wire/connections.js";
import type { Failure } from "../wire/failure.js";
import type { Route } from "../wire/request.js";
import { asksForKey, type CredentialOptions, Credentials } from "./credentials.js";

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
  /** Takes the user's credentials out of text, as when a server quotes a wrong key. */
  scrub(text: string): string;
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

const SECRET_NAME = /(keys?|secrets?|passwords?|authorization|cookie|(^|[-_])token)$/i;
const isLongEnough = (secret: string): boolean => secret.length >= 6;

export function parseTarget(options: TargetOptions): Target {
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

  // Any header of the user's may be a credential. Replacing a few letters would only garble the text around them.
  const given = [
    options.apiKey,
    url.password,
    ...url.searchParams.values(),
    ...Object.values(options.headers ?? {}),
  ];
  const secrets = (): string[] =>
    [...given, credentials.authorization]
      .map((value = "") => value.trim().replace(/^(Bearer|Basic) /i, ""))
      .filter(isLongEnough);
  return {
    url: url.origin + pathPrefix,
    origin: url.origin,
    endpoint,
    pathPrefix,
    apiRoots: apiRootsOf(basePath),
    query: url.search,
    named: route && { route, path },
    credentials,
    scrub: (text) => secrets().reduce((rest, secret) => rest.replaceAll(secret, "***"), text),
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
  const masked = target.scrub(message);
  return withheldReason && asksForKey(status)
    ? `${shorten(masked, MAX_REFUSAL_LENGTH)}; ${withheldReason}`
    : masked;
}

function parseUrl(text: string): URL {
  // A query may hold a URL of its own.
  const hasScheme = /^\s*[a-z][\w+.-]*:\/\//i.test(text);
  const whole = hasScheme ? text.trim() : `http://${text.trim()}`;
  const url = URL.canParse(whole) ? new URL(whole) : undefined;
  if (url && /^https?:$/.test(url.protocol)) return url;
  // The text is not quoted, since it may hold a password.
  throw new LoadError("invalid-option", "baseUrl must be an http or https URL", { option: "baseUrl" });
}

/** A copy of JSON data that is safe to save: servers report their own keys among their settings. */
export function maskSecrets<Data>(data: Data, scrub: (text: string) => string): Data {
  const found: string[] = [];
  const masked = JSON.stringify(data, (name, value) => {
    const texts = [value].flat().filter((each) => typeof each === "string");
    if (texts.length === 0 || !SECRET_NAME.test(name)) return value;
    found.push(...texts.filter(isLongEnough));
    return "***";
  });
  // The same keys turn up again in command lines.
  const clean = (text: string): string =>
    found
      .reduce((rest, secret) => rest.replaceAll(secret, "***"), scrub(text))
      .replace(/(--[\w-]*(?:key|password|token)[= ])\S+/g, "$1***");
  return JSON.parse(masked, (_, value) => (typeof value === "string" ? clean(value) : value));
}
