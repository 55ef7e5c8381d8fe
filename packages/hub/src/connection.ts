// Sends requests to the hub through the proxy that the environment names. Node's own fetch would ignore it.
import type { Dispatcher, RequestInit, Response } from "undici";
import { HubError } from "./error.js";

export type Fetch = (url: URL, init: RequestInit) => Promise<Response>;

/** Closes the connections once `work` has ended. */
export async function withFetch<T>(work: (fetch: Fetch) => Promise<T>): Promise<T> {
  // Most runs name a folder, and should not wait for the library to load.
  const { EnvHttpProxyAgent, fetch } = await import("undici");
  let dispatcher: Dispatcher;
  try {
    // Many proxies allow a tunnel only to the HTTPS port, so plain HTTP is forwarded, as other clients do.
    dispatcher = new EnvHttpProxyAgent({ proxyTunnel: false });
  } catch {
    // The library's own error would repeat the URL, with any password in it.
    throw new HubError(
      "invalid-argument",
      "HTTPS_PROXY and HTTP_PROXY must be URLs that start with http:// or https://",
    );
  }
  try {
    return await work((url, init) => fetch(url, { ...init, dispatcher }));
  } finally {
    await dispatcher.destroy();
  }
}
