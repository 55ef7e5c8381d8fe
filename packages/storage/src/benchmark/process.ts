// The process that touches the mount. run.ts says why it is a separate one.
import { explain } from "../explain.js";
import { measure } from "./measure.js";
import type { LastReport, Order, Report } from "./messages.js";
import { plan } from "./plan.js";
import type { Settings } from "./settings.js";
import { costOf } from "./shape.js";

const stop = new AbortController();
const send = (report: Report): Promise<unknown> =>
  new Promise((sent) => process.send?.(report, undefined, {}, sent));

let go = (): void => undefined;
stop.signal.addEventListener("abort", () => go());

/** The parent is the one that talks to the other ranks. */
function barrier(terms: Record<string, unknown>): Promise<void> {
  return new Promise((resolve) => {
    go = resolve;
    if (stop.signal.aborted) resolve();
    else send({ type: "barrier", terms });
  });
}

// Whoever is killed first, the scratch files still go.
process.on("disconnect", () => stop.abort());
for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(name, () => stop.abort());

process.on("message", async (order: Order) => {
  if (order.type === "stop") return stop.abort();
  if (order.type === "go") return go();
  const last = await carryOut(order.type, order.settings).catch((cause): LastReport => {
    const { code, message, option, stack } = explain("run the benchmark", cause);
    return { type: "failed", code, message, option, stack };
  });
  await send(last);
  process.exit();
});

async function carryOut(type: "plan" | "run", settings: Settings): Promise<LastReport> {
  const planned = await plan(settings, stop.signal);
  if (type === "run") {
    const value = await measure(planned, settings, stop.signal, {
      progress: (progress) => send({ type: "progress", progress }),
      case: (document) => send({ type: "case", document }),
      scratch: (path) => send({ type: "scratch", path }),
      barrier,
    });
    return { type: "done", value };
  }
  const { target, freeBytes, shapes } = planned;
  const value = {
    path: target.path,
    fileSystem: target.mount?.type,
    freeBytes: target.kind === "device" || freeBytes === Infinity ? undefined : freeBytes,
    cases: shapes.map((shape) => costOf(shape, settings)),
  };
  return { type: "done", value };
}
