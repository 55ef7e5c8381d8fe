import { Records } from "./records.js";

const SAMPLES = 1024;
// A scan of all records yields about this share of them as the next to go.
const SHARE_PER_SCAN = 1 / 64;

/** Hands out slots, evicting in exact order of last use. A slot that is being read is never handed out. */
export class Slots {
  readonly records: Records;
  readonly #readers = new Map<number, number>();
  // The oldest first. A linked list would add a quarter to the index, and would need saving.
  #oldest: number[] = [];
  #next = 0;
  // A slot in `oldest` whose time is past this has been used since the scan.
  #newestListed = 0;

  constructor(capacity: number) {
    this.records = new Records(capacity);
  }

  /** An empty slot that is the caller's until `put` or `release`, or -1 when every slot is busy. */
  reserve(): number {
    const empty = this.records.claim();
    if (empty >= 0) return empty;
    let victim = this.#firstIdle();
    // The second scan lists everything, for when all of the oldest are being read.
    for (const share of [SHARE_PER_SCAN, 1]) {
      if (victim >= 0 || this.records.count === 0) break;
      this.#scan(share);
      victim = this.#firstIdle();
    }
    if (victim >= 0) this.records.erase(victim);
    return victim;
  }

  pin(slot: number): void {
    this.#readers.set(slot, (this.#readers.get(slot) ?? 0) + 1);
  }

  unpin(slot: number): void {
    const left = (this.#readers.get(slot) as number) - 1;
    if (left > 0) return void this.#readers.set(slot, left);
    this.#readers.delete(slot);
    if (this.records.timeOf(slot) === 0) this.records.release(slot);
  }

  /** Forgets the slot's key, if it has one. The slot is free once its last reader is done. */
  drop(slot: number): boolean {
    if (this.records.timeOf(slot) === 0) return false;
    this.records.erase(slot);
    if (!this.#readers.has(slot)) this.records.release(slot);
    return true;
  }

  #firstIdle(): number {
    for (let at = this.#next; at < this.#oldest.length; at++) {
      const slot = this.#oldest[at];
      const time = this.records.timeOf(slot);
      const stillOld = time > 0 && time <= this.#newestListed;
      if (stillOld && !this.#readers.has(slot)) return slot;
      if (!stillOld && at === this.#next) this.#next++;
    }
    return -1;
  }

  #scan(share: number): void {
    const { records } = this;
    const step = Math.max(1, records.used / SAMPLES);
    const sample: number[] = [];
    for (let at = 0; share < 1 && at < records.used; at += step) sample.push(records.timeOf(Math.floor(at)));
    const times = sample.filter((time) => time > 0).sort((a, b) => a - b);
    const limit = times[Math.floor(times.length * share)] ?? Infinity;

    const oldest: number[] = [];
    for (let slot = 0; slot < records.used; slot++) {
      const time = records.timeOf(slot);
      if (time > 0 && time <= limit) oldest.push(slot);
    }
    this.#oldest = oldest.sort((a, b) => records.timeOf(a) - records.timeOf(b));
    this.#next = 0;
    this.#newestListed = records.timeOf(oldest[oldest.length - 1]);
  }
}
