import { type Draft, openDraft } from "@llmkit/core";
import type { CommandContext } from "../command/run.js";
import { checkOutput, holdsData, type OutputRequest, withFlag } from "./output-file.js";

/** JSON lines, written as they come and each in one piece, so that a killed run leaves whole lines. */
export interface LineFile {
  /** An earlier file is replaced once a line is worth keeping. The lines before that one are kept with it. */
  write(value: unknown, isWorthKeeping: boolean): void;
  /** Throws if any line was not written. */
  close(): Promise<void>;
}

/** Gives undefined if the flag was not given. The file is not touched before the first line. */
export async function openLineFile(
  context: CommandContext,
  request: OutputRequest,
  mode: "append" | "replace",
): Promise<LineFile | undefined> {
  const checked = await checkOutput(context, request);
  if (!checked) return undefined;
  const { masker } = context.terminal;
  const replacesData = mode === "replace" && (await holdsData(checked));
  let draft: Promise<Draft> | undefined;
  let published: Promise<void> | undefined;

  return {
    write(value, isWorthKeeping) {
      if (mode === "append" && !isWorthKeeping) return;
      const line = masker.maskValues(`${JSON.stringify(value)}\n`);
      draft ??= openDraft(checked.path, mode);
      // `close` reports a draft that could not be opened or published.
      draft.then(({ stream }) => stream.write(line)).catch(() => undefined);
      if (published || (replacesData && !isWorthKeeping)) return;
      published = draft.then(({ publish }) => publish());
      published.catch(() => undefined);
    },
    async close() {
      try {
        await published?.catch(() => undefined);
        await (await draft)?.close();
        await published;
      } catch (cause) {
        throw withFlag(cause, request.flag);
      }
    },
  };
}
