// The value types of options that only this package has.
import { isIPv6 } from "node:net";
import { MAX_PORT, oneOf, path, secret, showGiven, type ValueType, word } from "@llmkit/core";

function withoutBrackets(host: string): string {
  return host.replace(/^\[(.*)\]$/, "$1");
}

function isHost(host: string): boolean {
  // A URL cannot hold the zone of an IPv6 address, as in `fe80::1%eth0`.
  if (isIPv6(host)) return !host.includes("%");
  return /^[\w.-]+$/.test(host) && URL.canParse(`http://${host}`);
}

/** A name or an address. An IPv6 address may be given in brackets, which are removed. */
export const hostName: ValueType<string> = {
  ...word,
  placeholder: "host",
  findProblem(given) {
    if (typeof given === "string" && isHost(withoutBrackets(given))) return undefined;
    return `must be a name or an address, with no scheme or port, got ${showGiven(given)}`;
  },
  normalize: withoutBrackets,
};

/** Splits `host:port`, or gives undefined if the text is no such address. */
export function parseAddress(text: string): { host: string; port: number } | undefined {
  const match = /^(\[.+\]|[^:/]+):(\d{1,5})$/.exec(text);
  if (!match) return undefined;
  const host = withoutBrackets(match[1]);
  const port = Number(match[2]);
  return isHost(host) && port >= 1 && port <= MAX_PORT ? { host, port } : undefined;
}

export const workerAddress: ValueType<string> = {
  ...word,
  placeholder: "host:port",
  findProblem(given) {
    if (typeof given === "string" && parseAddress(given)) return undefined;
    return `must be addresses such as node1:50051, got ${showGiven(given)}`;
  },
};

export const bearerToken: ValueType<string> = {
  ...secret,
  findProblem(given) {
    const isToken = typeof given === "string" && /^[!-~]{1,4096}$/.test(given);
    return isToken ? undefined : "must be printable ASCII without spaces";
  },
};

/** The name of a distribution, or else the path of a recording. */
export const routingSource: ValueType<string> = {
  ...path,
  placeholder: "name|path",
  expects: "uniform, skewed or a file",
  parse: (text) => oneOf(["uniform", "skewed"]).parse(text) ?? path.parse(text),
};
