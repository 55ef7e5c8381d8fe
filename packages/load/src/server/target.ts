import { LoadError } from "../error.js";
import type { Endpoint } from "../wire/connections.js";
import { type Route, routePaths } from "../wire/request.js";

export interface TargetOptions {
  /** With or without `/v1`. A whole route's URL also picks the backend. Default `http://127.0.0.1:30000`. */
  baseUrl?: string;
  /** Sent as a bearer token, and kept out of results and errors. */
  apiKey?: string;
  headers?: Record<string, string>;
  /** Accepts any TLS certificate. */
  insecure?: boolean;
}

export interface Target {
  /** Without credentials, so it is safe to show. */
  url: string;
  origin: string;
  paths: Record<Route, string>;
  endpoint: Endpoint;
  pathPrefix: string;
  /** The route that the URL named, if it did. */
  route?: Route;
  headers: Record<string, string>;
  /** Takes the user's credentials out of text, as when a server quotes a wrong key. */
  scrub(text: string): string;
}

const SECRET_NAME = /(keys?|secrets?|passwords?|authorization|cookie|(^|[-_])token)$/i;
const isLongEnough = (secret: string): boolean => secret.length >= 6;

export function parseTarget(options: TargetOptions): Target {
  const url = parseUrl(options.baseUrl ?? "http://127.0.0.1:30000");
  const path = url.pathname.replace(/\/+$/, "");
  // Some hosts keep OpenAI's routes under another version than /v1; a whole route's URL says which.
  const [, before = path, ending] =
    /^(.*?)(\/chat\/completions|\/completions|\/completion|\/generate)$/.exec(path) ?? [];
  const route = (Object.keys(routePaths) as Route[]).find(
    (name) => routePaths[name].replace("/v1", "") === ending,
  );
  const pathPrefix = before.replace(/\/v1$/, "");
  const paths = Object.fromEntries(
    Object.entries(routePaths).map(([name, own]) => [name, name === route ? path : pathPrefix + own]),
  ) as Record<Route, string>;
  const tls = url.protocol === "https:";
  const host = url.hostname === "0.0.0.0" ? "127.0.0.1" : url.hostname.replace(/^\[|\]$/g, "");

  const headers: Record<string, string> = {
    host: url.host,
    "content-type": "application/json",
    accept: "*/*",
  };
  const apiKey = options.apiKey?.trim();
  if (apiKey) headers.authorization = `Bearer ${checkValue("apiKey", apiKey)}`;
  const login = [url.username, url.password].map((part) =>
    decodeURIComponent(part.replace(/%(?![\da-f]{2})/gi, "%25")),
  );
  if (url.username || url.password)
    headers.authorization = `Basic ${Buffer.from(login.join(":")).toString("base64")}`;
  for (const [name, value] of Object.entries(options.headers ?? {})) {
    if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name) || /^(content-length|transfer-encoding)$/i.test(name)) {
      throw new LoadError("invalid-option", "a header's name is not one that can be set", {
        option: "headers",
      });
    }
    headers[name.toLowerCase()] = checkValue("headers", value.trim());
  }

  // Any header of the user's may be a credential. Replacing a few letters would only garble the text around them.
  const given = [apiKey, login[1], headers.authorization, ...Object.values(options.headers ?? {})];
  const secrets = given
    .map((value = "") => value.trim().replace(/^(Bearer|Basic) /i, ""))
    .filter(isLongEnough);
  return {
    url: url.origin + pathPrefix,
    origin: url.origin,
    paths,
    endpoint: { host, port: Number(url.port) || (tls ? 443 : 80), tls, insecure: options.insecure ?? false },
    pathPrefix,
    route,
    headers,
    scrub: (text) => secrets.reduce((rest, secret) => rest.replaceAll(secret, "***"), text),
  };
}

function parseUrl(text: string): URL {
  const whole = text.includes("://") ? text.trim() : `http://${text.trim()}`;
  const url = URL.canParse(whole) ? new URL(whole) : undefined;
  if (url && /^https?:$/.test(url.protocol) && !url.search) return url;
  // The text is not quoted, since it may hold a password.
  throw new LoadError("invalid-option", "baseUrl must be an http or https URL with no query", {
    option: "baseUrl",
  });
}

function checkValue(option: string, value: string): string {
  if (/^[ -~]*$/.test(value)) return value;
  throw new LoadError("invalid-option", `${option} must be printable ASCII on one line`, { option });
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
