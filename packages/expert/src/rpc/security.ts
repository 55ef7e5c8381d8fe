import { createHash, createPrivateKey, timingSafeEqual, X509Certificate } from "node:crypto";
import { readFileSync, statSync } from "node:fs";
import { type ConnectionOptions, createSecureContext } from "node:tls";
import { codeOf, encodingOf, isLoopback, messageOf } from "@llmkit/core";
import type { Warning } from "@llmkit/results";
import { invalidOption } from "../options.js";

const MAX_PEM_BYTES = 2 ** 22;

export interface ServerSecurity {
  /** PEM files: the certificate with its chain, and its key. */
  tlsCert?: string;
  tlsKey?: string;
  /** Callers must send it as a bearer token. */
  apiKey?: string;
}

export interface ClientSecurity {
  /** Uses TLS, and trusts the usual authorities. The next two imply it. */
  tls?: boolean;
  /** A PEM file of the authority to trust, or of the server's own certificate. */
  tlsCa?: string;
  /** Accepts any certificate. */
  insecure?: boolean;
  /** Sent as a bearer token. */
  apiKey?: string;
}

export interface Guard {
  tls?: { cert: string; key: string };
  allows(authorization?: string | null): boolean;
}

export function guardOf({ tlsCert, tlsKey, apiKey }: ServerSecurity): Guard {
  const digest = (text: string): Buffer => createHash("sha256").update(text).digest();
  const wanted = apiKey === undefined ? undefined : digest(checkApiKey(apiKey));
  const allows: Guard["allows"] = (authorization) =>
    !wanted || timingSafeEqual(digest(/^bearer +(.*)$/i.exec(authorization ?? "")?.[1] ?? ""), wanted);
  if (tlsCert === undefined && tlsKey === undefined) return { allows };
  if (tlsCert === undefined || tlsKey === undefined)
    throw invalidOption(tlsCert ? "tlsKey" : "tlsCert", "TLS needs both a certificate and its key");
  const tls = { cert: readCertificates("tlsCert", tlsCert), key: readPem("tlsKey", tlsKey) };
  try {
    createSecureContext(tls);
    if (new X509Certificate(tls.cert).checkPrivateKey(createPrivateKey(tls.key))) return { tls, allows };
  } catch {
    // OpenSSL's words would not help.
  }
  throw invalidOption("tlsKey", `${tlsKey} is not the certificate's key, in PEM and without a passphrase`);
}

/** Undefined for plaintext. */
export function clientTls({ tls, tlsCa, insecure }: ClientSecurity): ConnectionOptions | undefined {
  if (!tls && !insecure && tlsCa === undefined) return undefined;
  const trust =
    tlsCa === undefined ? {} : { ca: readCertificates("tlsCa", tlsCa), allowPartialTrustChain: true };
  return { ...trust, rejectUnauthorized: !insecure, ALPNProtocols: ["h2"] };
}

export function checkApiKey(apiKey: string): string {
  if (/^[!-~]{1,4096}$/.test(apiKey)) return apiKey;
  throw invalidOption("apiKey", "apiKey must be printable ASCII without spaces");
}

export function exposureWarnings(host: string, { tlsCert, apiKey }: ServerSecurity): Warning[] {
  const lacks = [!tlsCert && "TLS", !apiKey && "a token"].filter(Boolean).join(" and without ");
  const harm = [!tlsCert && "read its traffic", !apiKey && "use it"].filter(Boolean).join(" and ");
  const message = `the server listens beyond loopback without ${lacks}, so others on the network can ${harm}`;
  return lacks && !isLoopback(host) ? [{ code: "exposed", message }] : [];
}

function readCertificates(option: string, path: string): string {
  const pem = readPem(option, path);
  try {
    new X509Certificate(pem);
    return pem;
  } catch {
    throw invalidOption(option, `${path} holds no PEM certificate`);
  }
}

function readPem(option: string, path: string): string {
  try {
    if (statSync(path).size > MAX_PEM_BYTES) throw new Error("it is too large for a PEM file");
    const bytes = readFileSync(path);
    return new TextDecoder(encodingOf(bytes)).decode(bytes);
  } catch (cause) {
    throw invalidOption(
      option,
      `cannot read ${path}: ${codeOf(cause) === "ENOENT" ? "no such file" : messageOf(cause)}`,
    );
  }
}
