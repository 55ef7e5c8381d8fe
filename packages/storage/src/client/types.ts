import type { OptionsOf } from "@llmkit/core";
import type { Warning } from "@llmkit/results";
import type { IoEngineName } from "../engines/engine.js";
import type { StorageError } from "../error.js";
import type { ioOptions } from "../option-table.js";

/**
 * How a client or a store reaches its file. `ioOptions` describes `engine`, `direct`, `usrbioLibrary` and
 * `timeoutMs`.
 */
export interface IoOptions extends OptionsOf<typeof ioOptions> {
  /** Requests that each job keeps in flight. Default 8. */
  entries?: number;
  /** Independent rings or thread groups. Default 1. */
  numjobs?: number;
}

export interface PageClientOptions extends IoOptions {
  /** A file or a block device. Its folder must exist. */
  path: string;
  /** The range that may be used. A shorter file grows, sparsely; none shrinks. Default: an existing file's size. */
  sizeBytes?: number;
  /** The size of a page, which is the largest request. */
  pageBytes: number;
  /** Allows writing to a file or device that exists. */
  overwrite?: boolean;
  /** Opens a file or device that exists, and refuses writes. */
  readOnly?: boolean;
  /** Reserves the file's blocks now, where the file system and the addon can. */
  preallocate?: boolean;
  /** Aborts the opening. It has no effect on the open client. */
  signal?: AbortSignal;
}

/** How a client or a store ended up reaching its file. */
export interface IoInfo {
  engine: IoEngineName;
  /** The file system accepted direct I/O. Some, such as ZFS, may cache all the same. */
  bypassesPageCache: boolean;
  /** Offsets and lengths must be multiples of this. */
  alignment: number;
  /** The most requests in flight. */
  depth: number;
  /** Such as `ext4`, where the system tells. */
  fileSystem?: string;
  warnings: IoWarning[];
}

/** A fallback or a limit of the engine, with its cause. */
export interface IoWarning extends Required<Pick<Warning, "severity" | "message">> {
  code: "engine-fallback" | "page-cache" | "thread-pool" | "serial-writes" | "batch-latency";
}

export interface PageResult {
  /** Whether the whole buffer was moved. */
  ok: boolean;
  /** The bytes that the file system reported as moved. */
  bytes: number;
  /** From the start of the I/O to its end, without the wait for a turn. */
  latencyMs: number;
  error?: StorageError;
}

export interface PageClient {
  readonly sizeBytes: number;
  readonly pageBytes: number;
  readonly info: IoInfo;
  /** Zeroed pages that I/O uses in place. Any other buffer is copied. They stay valid after `close`. */
  allocatePages(count: number): Promise<Uint8Array[]>;
  /** Fills each buffer from its byte offset. One result a page, in request order; a bad page fails alone. */
  batchRead(offsets: readonly number[], buffers: readonly Uint8Array[]): Promise<PageResult[]>;
  batchWrite(offsets: readonly number[], buffers: readonly Uint8Array[]): Promise<PageResult[]>;
  /** Makes every write that was asked for before it durable. */
  flush(): Promise<void>;
  /** Waits for requests under way. It does not flush, and can be called again. */
  close(): Promise<void>;
}
