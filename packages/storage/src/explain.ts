import { getSystemErrorMap } from "node:util";
import { codeOf, messageOf } from "@llmkit/core";
import { StorageError, type StorageErrorCode } from "./error.js";

const causes: Record<string, [StorageErrorCode, string]> = {
  ENOSPC: ["disk-full", "the disk is full"],
  EDQUOT: ["disk-full", "the disk quota is used up"],
  EFBIG: ["disk-full", "the file would be larger than the file system or `ulimit -f` allows"],
  EROFS: ["read-only", "the file system is read-only"],
  EACCES: ["read-only", "permission denied"],
  EPERM: ["read-only", "permission denied"],
  EEXIST: ["path-exists", "it already exists"],
  EBUSY: ["invalid-path", "the device is mounted or in use"],
  ENOENT: ["invalid-path", "no such file or folder"],
  ENOTDIR: ["invalid-path", "part of the path is not a folder"],
  ELOOP: ["invalid-path", "its links form a loop"],
  ENAMETOOLONG: ["invalid-path", "the name is too long"],
  ERR_INVALID_ARG_VALUE: ["invalid-path", "it is not a valid path"],
  ENOMEM: ["insufficient-memory", "out of memory"],
  ENOTCONN: ["io-failed", "the mount has lost its daemon (ENOTCONN)"],
};

// Node has no name for this one before version 22.
const LINUX_EDQUOT = -122;

/** The name and text of a negative errno. */
export function describeErrno(errno: number): { name: string; text: string } {
  const unknown = errno === LINUX_EDQUOT ? "EDQUOT" : `errno ${-errno}`;
  const [name, text] = getSystemErrorMap().get(errno) ?? [unknown, "system error"];
  return { name, text: `${text} (${name})` };
}

/** `action` reads as in "cannot open /data/x". `cause` is a caught error, or a negative errno. */
export function explain(action: string, cause: unknown): StorageError {
  if (cause instanceof StorageError) return cause;
  const errno = typeof cause === "number" ? cause : (cause as { errno?: number }).errno;
  const { name, text } = errno ? describeErrno(errno) : { name: codeOf(cause), text: messageOf(cause) };
  const [code, reason] = causes[name ?? ""] ?? ["io-failed", text];
  return new StorageError(code, `cannot ${action}: ${reason}`, { cause });
}

export function timedOut(action: string, timeoutMs: number): StorageError {
  const message = `cannot ${action}: no answer in ${timeoutMs / 1000} s; the mount or device may be hung`;
  return new StorageError("timeout", message, { option: "timeoutMs" });
}
