import { get } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf } from "@llmkit/core";

// SGLang generates a token for each check, which can take long; but a request made early may hang for good.
// So the limit on a request starts short and doubles each time it is reached.
const FIRST_LIMIT_MS = 3000;
const MAX_LIMIT_MS = 60_000;
// The pause between requests grows too, so that a quick start is seen at once and a slow one is not flooded.
const FIRST_PAUSE_MS = 20;
const MAX_PAUSE_MS = 500;
const PAUSE_GROWTH = 1.2;
const NO_ANSWER = "got no answer";

export interface HealthAddress {
  host: string;
  port: number;
  path: string;
}

/** Polls a server until it answers 2xx. */
export class HealthCheck {
  /** What the latest request came to, such as `answered HTTP 503`. */
  outcome: string = NO_ANSWER;
  readonly #address: HealthAddress;

  constructor(address: HealthAddress) {
    this.#address = address;
  }

  /** Resolves when the server is healthy or `signal` aborts. */
  async wait(signal: AbortSignal): Promise<void> {
    let limitMs = FIRST_LIMIT_MS;
    let pauseMs = FIRST_PAUSE_MS;
    while (!signal.aborted) {
      const result = await this.#ask(limitMs, signal);
      if (typeof result === "number" && result >= 200 && result < 300) return;
      if (signal.aborted) return;
      this.outcome = typeof result === "number" ? `answered HTTP ${result}` : result;
      if (result === NO_ANSWER) limitMs = Math.min(2 * limitMs, MAX_LIMIT_MS);
      await sleep(pauseMs, undefined, { signal }).catch(() => {});
      pauseMs = Math.min(PAUSE_GROWTH * pauseMs, MAX_PAUSE_MS);
    }
  }

  /** Gives the HTTP status, or words for what happened in its place. */
  #ask(limitMs: number, signal: AbortSignal): Promise<number | string> {
    return new Promise((resolve) => {
      const request = get({ ...this.#address, agent: false });
      const giveUp = (): void => finish(NO_ANSWER);
      const timer = setTimeout(giveUp, limitMs);
      const finish = (result: number | string): void => {
        clearTimeout(timer);
        signal.removeEventListener("abort", giveUp);
        resolve(result);
        request.destroy();
      };
      signal.addEventListener("abort", giveUp);
      request.on("socket", (socket) => {
        socket.on("connect", () => {
          if (!this.outcome.startsWith("answered")) this.outcome = NO_ANSWER;
        });
      });
      request.on("response", (response) => finish(response.statusCode ?? NO_ANSWER));
      request.on("error", (error) =>
        finish(codeOf(error) === "ECONNREFUSED" ? "found nothing listening" : `failed with ${codeOf(error)}`),
      );
    });
  }
}
