/** How an engine keeps KV pages on a disk, with its default settings. */
export interface DiskTier {
  /** The tokens in a page. */
  tokensPerPage: number;
  /** A page's keys and its values are read and written apart, unless the model keeps one latent vector for both. */
  splitsKeysAndValues?: boolean;
  /** Groups that do I/O side by side. */
  jobs: number;
  /** The pages that each job keeps in flight. */
  entries: number;
  /** Reads and writes share the jobs. Otherwise each has that many of its own. */
  sharesJobs?: boolean;
  /** One job moves all of a request's pages. Otherwise they are spread over the jobs. */
  hasOneJobPerRequest?: boolean;
  /** I/O goes through the page cache. Otherwise it is direct where the mount allows that. */
  isBuffered?: boolean;
  /** Absent for a tier that keeps its pages in the slots of one large file. */
  files?: PageFileScheme;
}

/** How a tier that has a file for each page names those files. Paths are relative to the tier's folder. */
export interface PageFileScheme {
  /** `hash` is the page's key, as 64 hexadecimal digits. */
  pathOf(hash: string): string;
  /** The name under which a page is written before it is renamed. Absent if pages are written in place. */
  temporaryPathOf?(hash: string): string;
  /** The tier asks the file system whether a page exists before it reads or writes it, and keeps no index. */
  checksExistence: boolean;
  /** A file of this size or more has its blocks reserved before it is written. */
  preallocatesFromBytes?: number;
}
