/** All that the timing model knows of time. */
export interface Clock {
  /** Calls `run` once `timeMs` has come, never from within this call. */
  at(timeMs: number, run: () => void): void;
}

interface Callback {
  timeMs: number;
  /** Breaks ties between entries of the same time. */
  order: number;
  run: () => void;
}

function precedes(a: Callback, b: Callback): boolean {
  return a.timeMs < b.timeMs || (a.timeMs === b.timeMs && a.order < b.order);
}

/** A clock that moves only when told to: a binary heap of callbacks, with ties in the order given. */
export class Timeline implements Clock {
  private readonly heap: Callback[] = [];
  private added = 0;

  get nextMs(): number {
    return this.heap.length > 0 ? this.heap[0].timeMs : Infinity;
  }

  at(timeMs: number, run: () => void): void {
    const { heap } = this;
    const entry = { timeMs, order: this.added++, run };
    let slot = heap.length;
    while (slot > 0) {
      const parent = (slot - 1) >> 1;
      if (!precedes(entry, heap[parent])) break;
      heap[slot] = heap[parent];
      slot = parent;
    }
    heap[slot] = entry;
  }

  /** Runs up to `limit` callbacks that are due by `timeMs`, including those that the callbacks add. */
  runUntil(timeMs: number, limit = Infinity): void {
    for (let ran = 0; ran < limit && this.heap.length > 0 && this.nextMs <= timeMs; ran++) {
      this.pop().run();
    }
  }

  private pop(): Callback {
    const { heap } = this;
    const first = heap[0];
    const last = heap.pop() as Callback;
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
