// A poller's pause grows with the number of ranks, which bounds their load on the file server.
const WAITING_PAUSE = { baseMs: 8, perRankMs: 0.25 };
const MEASURING_PAUSE = { baseMs: 500, perRankMs: 2 };

/** Polls a shared folder often while this rank waits at a barrier, and seldom while it measures. */
export class Poller {
  #isWaiting = true;
  #wake?: () => void;

  constructor(private readonly rankCount: number) {}

  setWaiting(isWaiting: boolean): void {
    this.#isWaiting = isWaiting;
    if (isWaiting) this.#wake?.();
  }

  /** Calls `poll` again and again, ignoring its failures. Gives the function that stops it. */
  start(poll: () => Promise<void>): () => Promise<void> {
    let isStopped = false;
    const loop = async (): Promise<void> => {
      while (!isStopped) {
        await poll().catch(() => undefined);
        if (!isStopped) await this.#pause();
      }
    };
    const looping = loop();
    return () => {
      isStopped = true;
      this.#wake?.();
      return looping;
    };
  }

  #pause(): Promise<void> {
    const { baseMs, perRankMs } = this.#isWaiting ? WAITING_PAUSE : MEASURING_PAUSE;
    // With jitter, some message is read just after it was written, and that one bounds the clocks closely.
    const pauseMs = (baseMs + perRankMs * this.rankCount) * (0.5 + Math.random());
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, pauseMs);
      this.#wake = () => {
        clearTimeout(timer);
        resolve();
      };
    });
  }
}
