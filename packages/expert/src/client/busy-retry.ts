// An Expert Kit worker takes two calls at once by default, and refuses more with RESOURCE_EXHAUSTED. Its own client
// then sends them again, and so does this one.
import { Code, ConnectError } from "@connectrpc/connect";
import { ExpertError } from "@llmkit/expert-compute";
import { INFO_HEADER } from "../rpc/metadata.js";

/** Another client may be what keeps the worker busy, so a refused call also tries again after a growing wait. */
const FIRST_WAIT_MS = 2;
const MAX_WAIT_MS = 200;

/** gRPC's libraries use the same status for a message over their size limit, which no wait cures. */
const TOO_LARGE = /larger than|exceeds max/i;

export class BusyRetry {
  readonly #timeoutMs: number;
  /** Each wakes one refused call. The first has waited longest. */
  readonly #waiting = new Set<() => void>();

  constructor(timeoutMs: number) {
    this.#timeoutMs = timeoutMs;
  }

  /** Calls `send` until the worker takes it, or until the timeout has passed. */
  async run<Reply>(send: () => Promise<Reply>): Promise<{ reply: Reply; retries: number }> {
    const giveUpAt = performance.now() + this.#timeoutMs;
    for (let retries = 0; ; retries++) {
      try {
        const reply = await send();
        const [wakeNext] = this.#waiting;
        wakeNext?.();
        return { reply, retries };
      } catch (error) {
        if (!isBusyWorker(error) || performance.now() > giveUpAt) throw error;
        await this.#waitForRoom(Math.min(MAX_WAIT_MS, FIRST_WAIT_MS * 2 ** retries));
      }
    }
  }

  #waitForRoom(maxMs: number): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        clearTimeout(timer);
        this.#waiting.delete(wake);
        resolve();
      };
      const timer = setTimeout(wake, maxMs);
      this.#waiting.add(wake);
    });
  }
}

/** An llmkit server's queue is as long as its user chose, so its refusals are results and are not retried. */
function isBusyWorker(error: unknown): boolean {
  if (!(error instanceof ExpertError && error.cause instanceof ConnectError)) return false;
  const { code, metadata, rawMessage } = error.cause;
  const isFromOtherProgram = metadata.has("grpc-status") && !metadata.has(INFO_HEADER);
  return code === Code.ResourceExhausted && isFromOtherProgram && !TOO_LARGE.test(rawMessage);
}
