// The workload `trace`: replays a trace's lengths and shared prefixes, at its times or turn by turn.
// A block's words come from its id alone, so equal ids give equal blocks and nothing has to be remembered.
import { basename } from "node:path";
import { streamKey } from "@llmkit/core";
import { type AgentSessions, openTrace, type Trace, type TraceRequest } from "@llmkit/traces";
import { DEFAULT_BLOCK_TOKENS } from "@llmkit/traces/option-table";
import { LoadError } from "../error.js";
import { replayOptions } from "../option-table.js";
import { Stream, textKey } from "./draws.js";
import { type FileWorkloadSettings, workloadParams } from "./options.js";
import { openPromptMaker, type Segment } from "./prompts.js";
import type { LoadJob, Turn, Workload, WorkloadContext } from "./types.js";

/** The keys of the words that prompts share, and of one prompt's own. */
interface WordKeys {
  shared: number;
  own: number;
}

type TurnMaker = (request: Omit<TraceRequest, "sinceStartMs">, keys: WordKeys) => Turn;

export async function openTraceFile(settings: FileWorkloadSettings, signal?: AbortSignal): Promise<Trace> {
  const trace = await openTrace(settings.datasetPath, {
    traceFormat: settings.traceFormat,
    traceTimeUnit: settings.traceTimeUnit,
    traceBlockSize: settings.traceBlockSize,
    slowdownFactor: settings.mooncakeSlowdownFactor,
    fallbackFormat: settings.datasetName === "mooncake" ? "mooncake" : undefined,
    signal,
  });
  if (!trace.sessions && settings.traceMaxThinkMs !== undefined) {
    throw LoadError.invalidOption(
      "traceMaxThinkMs",
      "applies only to an agent's trace, which has think times",
    );
  }
  return trace;
}

export async function openTraceWorkload(
  settings: FileWorkloadSettings,
  context: WorkloadContext,
): Promise<Workload> {
  const trace = context.trace ?? (await openTraceFile(settings, context.signal));
  const maker = await openPromptMaker(settings, context);
  const blockTokens = trace.blockTokens ?? settings.traceBlockSize ?? DEFAULT_BLOCK_TOKENS;

  const makeTurn: TurnMaker = ({ inputLength, outputLength, hashIds }, keys) => {
    let tokensLeft = Math.max(1, inputLength - maker.overhead);
    const segments: Segment[] = [];
    for (const id of hashIds) {
      const tokens = Math.min(tokensLeft, blockTokens);
      segments.push({ key: streamKey(id, keys.shared), tokens });
      tokensLeft -= tokens;
    }
    // What the ids do not cover is this request's own.
    segments.push({ key: keys.own, tokens: tokensLeft });
    return { ...maker.make(segments), maxTokens: Math.max(1, outputLength) };
  };

  const slowdown = settings.mooncakeSlowdownFactor;
  // Saved results know every trace as `mooncake`, with the factor that turns its times into milliseconds.
  const params = workloadParams(replayOptions, {
    ...settings,
    datasetName: "mooncake",
    mooncakeSlowdownFactor: trace.sessions ? slowdown : slowdown * trace.msPerTimeUnit,
    traceBlockSize: blockTokens,
    // Its param is in seconds.
    traceMaxThinkMs: settings.traceMaxThinkMs && settings.traceMaxThinkMs / 1000,
  });
  const common = { params: { ...params, datasetFile: basename(settings.datasetPath) }, sharesPrefixes: true };
  if (trace.sessions) return { ...common, ...sessionJobs(trace.sessions, makeTurn, settings, context) };
  return {
    ...common,
    timed: true,
    async *jobs(nonce, isWanted): AsyncGenerator<LoadJob> {
      const { shared, own } = wordKeys(context, nonce);
      let index = 0;
      for await (const request of trace.requests()) {
        const isSkipped = isWanted?.(index) === false;
        const turns = isSkipped ? [] : [makeTurn(request, { shared, own: streamKey(own, index) })];
        index++;
        yield { turns, atMs: request.sinceStartMs * slowdown };
      }
    },
  };
}

/**
 * A job is a session. Recorded sessions have no start times, or ones that are days apart, so the run's concurrency
 * or rate starts them. A run that asks for more than the trace has goes through it again, with new words.
 */
function sessionJobs(
  sessions: AgentSessions,
  makeTurn: TurnMaker,
  { mooncakeSlowdownFactor, traceMaxThinkMs = Infinity }: FileWorkloadSettings,
  context: WorkloadContext,
): Omit<Workload, "params" | "sharesPrefixes"> {
  function sessionTurn(nonce: string, job: number, turn: number): Turn {
    const session = sessions.at(job % sessions.count);
    const { shared, own } = wordKeys(context, nonce);
    const cycle = Math.floor(job / sessions.count);
    const keys = { shared: streamKey(shared, cycle), own: streamKey(own, job, turn) };
    return makeTurn({ ...session.turns[turn], hashIds: session.hashIds(turn) }, keys);
  }

  return {
    timed: false,
    defaultCount: sessions.count,
    sessionTurn,
    async *jobs(nonce, isWanted): AsyncGenerator<LoadJob> {
      for (let job = 0; ; job++) {
        if (isWanted?.(job) === false) {
          yield { turns: [] };
          continue;
        }
        const waits = sessions.at(job % sessions.count).turns.map(({ after, thinkMs }) => ({
          after,
          thinkMs: Math.min(thinkMs * mooncakeSlowdownFactor, traceMaxThinkMs),
        }));
        yield { turns: [sessionTurn(nonce, job, 0)], session: { number: job, waits } };
      }
    },
  };
}

function wordKeys({ seed }: WorkloadContext, nonce: string): WordKeys {
  return {
    shared: textKey(streamKey(seed, Stream.sharedWords), nonce),
    own: textKey(streamKey(seed, Stream.ownWords), nonce),
  };
}
