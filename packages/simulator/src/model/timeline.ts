/** All that the timing model knows of time. */
export interface Clock {
  /** Calls `run` once `timeMs` has come, never from within this call. */
  at(timeMs: number, run: () => void): void;
}

interface Entry {
  timeMs: number;
  order: number;
  run: () => void;
}

function precedes(a: Entry, b: Entry): boolean {
  return a.timeMs < b.timeMs || (a.timeMs === b.timeMs && a.order < b.order);
}

/** A clock that moves only when told to: a binary heap of callbacks, with ties in the order given. */
export class Timeline implements Clock {
  private readonly heap: Entry[] = [];
  private added = 0;

  get nextMs(): number {
    return this.heap.length > 0 ? this.heap[0].timeMs : Infinity;
  }

  at(timeMs: number, run: () => void): void {
    const { heap } = this;
    const entry = { timeMs, order: this.added++, run };
    let slot = heap.length;
    for (; slot > 0 && precedes(entry, heap[(slot - 1) >> 1]); slot = (slot - 1) >> 1)
      heap[slot] = heap[(slot - 1) >> 1];
    heap[slot] = entry;
  }

  /** Runs what is due by `timeMs`, with what that adds, up to `limit` callbacks. */
  runUntil(timeMs: number, limit = Infinity): void {
    for (let ran = 0; ran < limit && this.heap.length > 0 && this.nextMs <= timeMs; ran++) this.pop().run();
  }

  private pop(): Entry {
    const { heap } = this;
    const first = heap[0];
    const last = heap.pop() as Entry;
    if (last === first) return first;
    let slot = 0;
    for (let child = 1; child < heap.length; child = 2 * slot + 1) {
      if (child + 1 < heap.length && precedes(heap[child + 1], heap[child])) child++;
      if (!precedes(heap[child], last)) break;
      heap[slot] = heap[child];
      slot = child;
    }
    heap[slot] = last;
    return first;
  }
}
