import type { Warning } from "@llmkit/results";
import type { Outcome, PassSetup } from "../sender/messages.js";
import type { Senders } from "../sender/senders.js";
import type { Failure } from "../wire/failure.js";
import { optionalFields, type RequestStyle, type Route, refusedField } from "../wire/request.js";
import { probeText } from "../workloads/index.js";

const PROBE_TOKENS = 8;

// A server that fails now and then is still worth measuring.
const TRIES = 3;

export interface Probed {
  /** With the route that answered, and without the fields that the server refused. */
  style: RequestStyle;
  text: string;
  words: number;
  promptTokens?: number;
  warnings: Warning[];
  /** Set if no request succeeded. */
  failure?: Failure;
}

export interface ProbeOptions {
  senders: Senders;
  setup: Omit<PassSetup, "reuseConnections">;
  /** Tried in turn, after the style's own, while the server does not have the route. */
  otherRoutes: Route[];
  nonce: string;
  signal?: AbortSignal;
}

/** Sends one small request, the way that the timed ones will go, until it succeeds or cannot. */
export async function probe({ senders, setup, otherRoutes, nonce, signal }: ProbeOptions): Promise<Probed> {
  const { text, words } = probeText(nonce);
  const routes = [...otherRoutes];
  const warnings: Warning[] = [];
  let { style } = setup;

  for (let tries = 1; ; ) {
    const outcomes: Outcome[] = [];
    await senders.run({
      setup: { ...setup, style, linger: true },
      jobs: (async function* () {
        yield { turns: [{ prompt: { text }, maxTokens: PROBE_TOKENS }] };
      })(),
      firstWave: 0,
      signal,
      onReport: (report) => outcomes.push(...report.outcomes),
    });
    signal?.throwIfAborted();
    const { failure, reply } = outcomes[0];
    if (!failure) return { style, text, words, promptTokens: reply?.promptTokens, warnings };

    const { status = 0, cause } = failure;
    const refused = refusedField(style, failure);
    if (refused) {
      style = { ...style, omit: [...style.omit, refused] };
      const effect = optionalFields[refused];
      if (effect)
        warnings.push({ code: "field-refused", message: `the server refuses ${refused}, so ${effect}` });
    } else if ([404, 405, 501].includes(status) && routes.length > 0 && !isAboutModel(failure, style)) {
      style = { ...style, route: routes.shift() as Route };
    } else {
      const mayPass = status === 429 || ["http-5xx", "cut", "error-event", "no-tokens"].includes(cause);
      if (mayPass && tries++ < TRIES) continue;

      // When no route is there, the first one tried is the one to name.
      return {
        style: status === 404 ? { ...style, route: setup.style.route } : style,
        text,
        words,
        warnings,
        failure,
      };
    }
  }
}

/** An unknown model is a 404 too, and a route that takes no model would then measure the wrong one. */
function isAboutModel({ message }: Failure, { model = "" }: RequestStyle): boolean {
  return /model/i.test(message) && message.includes(model) && !/chat/i.test(message.replaceAll(model, ""));
}
