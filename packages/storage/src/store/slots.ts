// Exact LRU eviction without a linked list, which would add a quarter to the index and would need saving.
// When a victim is needed, a sample of the times of last use gives a cut-off, and one scan lists the slots at or
// below it, oldest first. Victims come from that list, skipping slots used since the scan, until it runs out.
import { NO_SLOT, Records } from "./records.js";

const SAMPLE_SIZE = 1024;
// A scan of all records yields about this share of them as the next to go.
const SHARE_PER_SCAN = 1 / 64;

/** Hands out slots, evicting in exact order of last use. A slot that is being read is never handed out. */
export class Slots {
  readonly records: Records;
  /** The number of readers of each pinned slot. */
  readonly #readers = new Map<number, number>();
  /** The slots that the last scan listed, oldest first. Those before `#next` have been used or evicted since. */
  #candidates: number[] = [];
  #next = 0;
  /** A candidate whose time is past this has been used since the scan. */
  #newestListed = 0;

  constructor(capacity: number) {
    this.records = new Records(capacity);
  }

  /** An empty slot that is the caller's until `put` or `release`, or `NO_SLOT` when every slot is busy. */
  reserve(): number {
    const empty = this.records.claim();
    if (empty !== NO_SLOT) return empty;
    let victim = this.#firstIdle();
    // The second scan lists everything, for when all of the oldest are being read.
    for (const share of [SHARE_PER_SCAN, 1]) {
      if (victim !== NO_SLOT || this.records.count === 0) break;
      this.#scan(share);
      victim = this.#firstIdle();
    }
    if (victim !== NO_SLOT) this.records.erase(victim);
    return victim;
  }

  /** Keeps a slot from being evicted until `unpin`. */
  pin(slot: number): void {
    this.#readers.set(slot, (this.#readers.get(slot) ?? 0) + 1);
  }

  unpin(slot: number): void {
    const left = (this.#readers.get(slot) as number) - 1;
    if (left > 0) {
      this.#readers.set(slot, left);
      return;
    }
    this.#readers.delete(slot);
    // A slot whose key was dropped while it was being read becomes free only now.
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
    for (let at = this.#next; at < this.#candidates.length; at++) {
      const slot = this.#candidates[at];
      const time = this.records.timeOf(slot);
      const isStillOld = time > 0 && time <= this.#newestListed;
      if (isStillOld && !this.#readers.has(slot)) return slot;
      if (!isStillOld && at === this.#next) this.#next++;
    }
    return NO_SLOT;
  }

  /** Estimates the time of last use that this share of the keys are at or below. */
  #cutOff(share: number): number {
    if (share >= 1) return Infinity;
    const { records } = this;
    const step = Math.max(1, records.used / SAMPLE_SIZE);
    const times: number[] = [];
    for (let at = 0; at < records.used; at += step) {
      const time = records.timeOf(Math.floor(at));
      if (time > 0) times.push(time);
    }
    times.sort((a, b) => a - b);
    return times[Math.floor(times.length * share)] ?? Infinity;
  }

  #scan(share: number): void {
    const { records } = this;
    const cutOff = this.#cutOff(share);
    const oldest: number[] = [];
    for (let slot = 0; slot < records.used; slot++) {
      const time = records.timeOf(slot);
      if (time > 0 && time <= cutOff) oldest.push(slot);
    }
    this.#candidates = oldest.sort((a, b) => records.timeOf(a) - records.timeOf(b));
    this.#next = 0;
    this.#newestListed = records.timeOf(oldest[oldest.length - 1]);
  }
}
