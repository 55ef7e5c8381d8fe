import { randomInt } from "node:crypto";
import { connect, createServer, isIPv6 } from "node:net";
import { codeOf } from "@llmkit/core";
import { invalidOption, LauncherError } from "./error.js";

// Below the ports that the kernel gives to outgoing connections, any of which could take ours in the
// minutes that a model loads.
const [FIRST_PORT, PORT_COUNT] = [20_000, 10_000];
const PICKS = 100;

/** The addresses of this process's servers, which may not be listening yet. */
const claimed = new Set<string>();

export interface Claim {
  port: number;
  release(): void;
}

/** Claims `port`, or a free one if it is 0. */
export async function claimPort(host: string, port: number): Promise<Claim> {
  for (let pick = 0; pick < (port ? 1 : PICKS); pick++) {
    const candidate = port || FIRST_PORT + randomInt(PORT_COUNT);
    const key = `${host} ${candidate}`;
    if (claimed.has(key) || !(await isPortFree(host, candidate)) || claimed.has(key)) continue;
    claimed.add(key);
    return { port: candidate, release: () => claimed.delete(key) };
  }
  const message = port
    ? `port ${port} on ${host} is already in use; stop what holds it or choose another port`
    : `found no free port on ${host} in ${PICKS} tries; choose one`;
  throw new LauncherError("port-in-use", message, { option: "port" });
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
      else if (code === "EACCES")
        reject(invalidOption("port", `${port} needs privileges; choose a higher one`));
      else reject(invalidOption("host", `${host} is not an address of this machine (${code})`));
    });
    probe.listen({ host, port, exclusive: true }, () => probe.close(() => resolve(true)));
  });
}

function accepts(host: string, port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect({ host, port, timeout: 1000 });
    const finish = (accepted: boolean): void => {
      socket.destroy();
      resolve(accepted);
    };
    // A socket that is given the very port it asks for connects to itself.
    socket.on("connect", () => finish(socket.localPort !== port));
    socket.on("error", () => finish(false)).on("timeout", () => finish(false));
  });
}
