import { Transfer } from "../client/transfers.js";
import type { PageVersion } from "../content/contents.js";

/** Any byte would do, except 0, which a lost write would look like. */
const POISON_BYTE = 0xa5;

/** A page of memory that carries one I/O after another. Its version is that of the page it is writing or reading. */
export class PageBuffer implements PageVersion {
  page = -1;
  generation = 0;
  readonly transfer: Transfer;
  /** Filling or verifying on another thread, which must end before the buffer's next use. */
  pendingWork?: Promise<unknown>;
  /** What the workload does next, once the current I/O has ended and been counted. */
  next: () => void = () => undefined;

  constructor(
    readonly data: Uint8Array,
    onTransferDone: (buffer: PageBuffer) => void,
  ) {
    this.transfer = new Transfer(data, () => onTransferDone(this));
  }

  /** Overwrites the buffer, so that a read that moves no bytes cannot pass on what the buffer held before. */
  poison(): void {
    this.data.fill(POISON_BYTE);
  }
}
