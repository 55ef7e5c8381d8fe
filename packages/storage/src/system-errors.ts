// Turns the operating system's errors into StorageErrors that say what to do about them.
import { getSystemErrorMap } from "node:util";
import { codeOf, messageOf } from "@llmkit/core";
import { StorageError, type StorageErrorCode } from "./error.js";

const knownErrors: Record<string, { code: StorageErrorCode; reason: string }> = {
  ENOSPC: { code: "disk-full", reason: "the disk is full" },
  EDQUOT: { code: "disk-full", reason: "the disk quota is used up" },
  EFBIG: { code: "disk-full", reason: "the file would be larger than the file system or `ulimit -f` allows" },
  EROFS: { code: "read-only", reason: "the file system is read-only" },
  EACCES: { code: "read-only", reason: "permission denied" },
  EPERM: { code: "read-only", reason: "permission denied" },
  EEXIST: { code: "path-exists", reason: "it already exists" },
  EBUSY: { code: "invalid-path", reason: "the device is mounted or in use" },
  ENOENT: { code: "invalid-path", reason: "no such file or folder" },
  ENOTDIR: { code: "invalid-path", reason: "part of the path is not a folder" },
  ELOOP: { code: "invalid-path", reason: "its links form a loop" },
  ENAMETOOLONG: { code: "invalid-path", reason: "the name is too long" },
  ERR_INVALID_ARG_VALUE: { code: "invalid-path", reason: "it is not a valid path" },
  ENOMEM: { code: "insufficient-memory", reason: "out of memory" },
  ENOTCONN: { code: "io-failed", reason: "the mount has lost its daemon (ENOTCONN)" },
};

// Node has no name for this errno before version 22.
const LINUX_EDQUOT = -122;

/** The name and text of a negative errno. */
export function describeErrno(errno: number): { name: string; text: string } {
  const fallbackName = errno === LINUX_EDQUOT ? "EDQUOT" : `errno ${-errno}`;
  const [name, text] = getSystemErrorMap().get(errno) ?? [fallbackName, "system error"];
  return { name, text: `${text} (${name})` };
}

/** `action` follows "cannot", as in "open /data/x". `cause` is a caught error, or a negative errno. */
export function toStorageError(action: string, cause: unknown): StorageError {
  if (cause instanceof StorageError) return cause;
  const errno = typeof cause === "number" ? cause : (cause as { errno?: number }).errno;
  const { name, text } = errno ? describeErrno(errno) : { name: codeOf(cause), text: messageOf(cause) };
  const { code, reason } = knownErrors[name ?? ""] ?? { code: "io-failed", reason: text };
  return new StorageError(code, `cannot ${action}: ${reason}`, { cause });
}
