import { Transfer } from "../client/transfers.js";
import type { Stamp } from "../content/contents.js";

/** A buffer that moves one page after another. Its stamp is that of the page it was last filled with or read into. */
export class Lane implements Stamp {
  page = -1;
  generation = 0;
  readonly transfer: Transfer;
  /** The filling or verifying that must end before the buffer's next use. */
  busy?: Promise<unknown>;
  /** What to do when the page has moved. */
  next: () => void = () => undefined;

  constructor(
    readonly buffer: Uint8Array,
    onMoved: (lane: Lane) => void,
  ) {
    this.transfer = new Transfer(buffer, () => onMoved(this));
  }

  /** Makes sure that the buffer holds no page, so that a read that moves nothing cannot pass. */
  spoil(): void {
    this.buffer.fill(0xa5);
  }
}
