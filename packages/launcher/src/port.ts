import { randomInt } from "node:crypto";
import { connect, createServer, isIPv6 } from "node:net";
import { codeOf } from "@llmkit/core";
import { LauncherError } from "./error.js";

// A free port is picked below those that the kernel gives to outgoing connections, any of which could take ours
// in the minutes that a model loads.
const FIRST_PORT = 20_000;
const PORT_COUNT = 10_000;
const MAX_PICKS = 100;
const CONNECT_LIMIT_MS = 1000;

/** The addresses of this process's servers, which may not be listening yet. */
const claimed = new Set<string>();

export interface PortClaim {
  port: number;
  release(): void;
}

/** Claims `port`, or a free one if it is 0. */
export async function claimPort(host: string, port: number): Promise<PortClaim> {
  if (port !== 0) {
    const claim = await tryClaim(host, port);
    if (claim) return claim;
    const message = `port ${port} on ${host} is already in use; stop what holds it or choose another port`;
    throw new LauncherError("port-in-use", message, { option: "port" });
  }
  for (let pick = 0; pick < MAX_PICKS; pick++) {
    const claim = await tryClaim(host, FIRST_PORT + randomInt(PORT_COUNT));
    if (claim) return claim;
  }
  const message = `found no free port on ${host} in ${MAX_PICKS} tries; choose one`;
  throw new LauncherError("port-in-use", message, { option: "port" });
}

async function tryClaim(host: string, port: number): Promise<PortClaim | undefined> {
  const address = `${host} ${port}`;
  if (claimed.has(address) || !(await isPortFree(host, port))) return undefined;
  // Another launch in this process may have claimed the port while it was being tried.
  if (claimed.has(address)) return undefined;
  claimed.add(address);
  return { port, release: () => claimed.delete(address) };
}

export async function isPortFree(host: string, port: number): Promise<boolean> {
  // On macOS a bind succeeds beside a listener on the wildcard address, so a connection is tried too.
  return (await canBind(host, port)) && !(await accepts(reachableHost(host), port));
}

/** The address at which to reach a server that listens on `host`. */
export function reachableHost(host: string): string {
  if (host === "0.0.0.0") return "127.0.0.1";
  return host === "::" ? "::1" : host;
}

export function baseUrl(host: string, port: number): string {
  const reachable = reachableHost(host);
  return `http://${isIPv6(reachable) ? `[${reachable}]` : reachable}:${port}`;
}

function canBind(host: string, port: number): Promise<boolean> {
  return new Promise((resolve, reject) => {
    const probe = createServer((socket) => socket.destroy());
    probe.on("error", (error) => {
      const code = codeOf(error);
      if (code === "EADDRINUSE") resolve(false);
      else if (code === "EACCES") {
        reject(LauncherError.invalidOption("port", `${port} needs privileges; choose a higher one`));
      } else {
        reject(LauncherError.invalidOption("host", `${host} is not an address of this machine (${code})`));
      }
    });
    probe.listen({ host, port, exclusive: true }, () => probe.close(() => resolve(true)));
  });
}

function accepts(host: string, port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect({ host, port, timeout: CONNECT_LIMIT_MS });
    const finish = (accepted: boolean): void => {
      socket.destroy();
      resolve(accepted);
    };
    // A socket that is given the very port it asks for connects to itself.
    socket.on("connect", () => finish(socket.localPort !== port));
    socket.on("error", () => finish(false)).on("timeout", () => finish(false));
  });
}
