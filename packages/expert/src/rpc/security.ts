// TLS and the bearer token, for both sides.
import { createHash, createPrivateKey, timingSafeEqual, X509Certificate } from "node:crypto";
import { readFileSync, statSync } from "node:fs";
import { type ConnectionOptions, createSecureContext } from "node:tls";
import { codeOf, isLoopback, MIB, messageOf } from "@llmkit/core";
import { ExpertError } from "@llmkit/expert-compute";
import type { Warning } from "@llmkit/results";

const MAX_PEM_BYTES = 4 * MIB;
const MAX_ASCII = 0x7f;

export interface ServerSecurity {
  tlsCert?: string;
  tlsKey?: string;
  apiKey?: string;
}

export interface ClientSecurity {
  tls?: boolean;
  tlsCa?: string;
  insecure?: boolean;
}

interface KeyPair {
  cert: string;
  key: string;
}

/** What protects a server's ports. */
export interface Guard {
  tls?: KeyPair;
  /** Whether a request with this `authorization` header may be served. */
  allows(authorization?: string | null): boolean;
}

export function guardOf({ tlsCert, tlsKey, apiKey }: ServerSecurity): Guard {
  const allows = apiKey === undefined ? () => true : tokenChecker(apiKey);
  if (tlsCert === undefined && tlsKey === undefined) return { allows };
  if (tlsCert === undefined || tlsKey === undefined) {
    throw ExpertError.blameOption(tlsCert ? "tlsKey" : "tlsCert", "TLS needs both a certificate and its key");
  }
  const tls = { cert: readCertificates("tlsCert", tlsCert), key: readPem("tlsKey", tlsKey) };
  if (!isMatchingPair(tls)) {
    throw ExpertError.blameOption(
      "tlsKey",
      `${tlsKey} is not the certificate's key, in PEM and without a passphrase`,
    );
  }
  return { tls, allows };
}

/** Compares digests, which have one length, so that the time taken tells nothing about the token. */
function tokenChecker(apiKey: string): Guard["allows"] {
  const digest = (text: string): Buffer => createHash("sha256").update(text).digest();
  const wanted = digest(apiKey);
  return (authorization) => {
    const token = /^bearer +(.*)$/i.exec(authorization ?? "")?.[1] ?? "";
    return timingSafeEqual(digest(token), wanted);
  };
}

function isMatchingPair(pair: KeyPair): boolean {
  try {
    createSecureContext(pair);
    return new X509Certificate(pair.cert).checkPrivateKey(createPrivateKey(pair.key));
  } catch {
    // OpenSSL's own message would not tell the user what to fix.
    return false;
  }
}

/** The options of a TLS connection, or undefined for plaintext. */
export function clientTls({ tls, tlsCa, insecure }: ClientSecurity): ConnectionOptions | undefined {
  if (!tls && !insecure && tlsCa === undefined) return undefined;
  const options = { rejectUnauthorized: !insecure, ALPNProtocols: ["h2"] };
  if (tlsCa === undefined) return options;
  // A partial chain lets the file hold the server's own certificate in place of an authority's.
  return { ...options, ca: readCertificates("tlsCa", tlsCa), allowPartialTrustChain: true };
}

export function exposureWarnings(host: string, { tlsCert, apiKey }: ServerSecurity): Warning[] {
  const gaps: { missing: string; harm: string }[] = [];
  if (!tlsCert) gaps.push({ missing: "TLS", harm: "read its traffic" });
  if (!apiKey) gaps.push({ missing: "a token", harm: "use it" });
  if (gaps.length === 0 || isLoopback(host)) return [];
  const missing = gaps.map((gap) => gap.missing).join(" and without ");
  const harm = gaps.map((gap) => gap.harm).join(" and ");
  const message = `the server listens beyond loopback without ${missing}, so others on the network can ${harm}`;
  return [{ code: "exposed", severity: "note", message }];
}

function readCertificates(option: string, path: string): string {
  const pem = readPem(option, path);
  try {
    new X509Certificate(pem);
    return pem;
  } catch {
    throw ExpertError.blameOption(option, `${path} holds no PEM certificate`);
  }
}

/**
 * Core's `readTextFile` is asynchronous and `createExpertClient` is not, so the file is read here. PEM is ASCII, so
 * it needs no decoding: keeping only the ASCII bytes drops a byte-order mark, and the zero bytes of UTF-16.
 */
function readPem(option: string, path: string): string {
  try {
    if (statSync(path).size > MAX_PEM_BYTES) throw new Error("it is too large for a PEM file");
    const ascii = readFileSync(path).filter((byte) => byte > 0 && byte <= MAX_ASCII);
    return Buffer.from(ascii).toString("ascii");
  } catch (cause) {
    const reason = codeOf(cause) === "ENOENT" ? "no such file" : messageOf(cause);
    throw ExpertError.blameOption(option, `cannot read ${path}: ${reason}`);
  }
}
