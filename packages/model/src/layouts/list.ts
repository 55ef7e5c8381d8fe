// The families whose layers need a reader of their own. All others follow the general rules of attention.ts.
import { readGemma4 } from "./gemma4.js";
import type { Layout, LayoutContext } from "./layout.js";
import { readNemotronH, readNemotronNas } from "./nemotron.js";
import { readDeepseekV4, readMinimaxM3 } from "./sparse.js";
import { readMimo, readStep } from "./windowed.js";

const READERS = {
  "deepseek-v4": readDeepseekV4,
  gemma4: readGemma4,
  mimo: readMimo,
  "minimax-m3": readMinimaxM3,
  "nemotron-h": readNemotronH,
  "nemotron-nas": readNemotronNas,
  step: readStep,
};

/** Gives undefined for a family that has no reader of its own. */
export function readOwnLayout(context: LayoutContext): Layout | undefined {
  const name = context.family?.layout;
  return name && READERS[name](context);
}
