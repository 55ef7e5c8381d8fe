import { command as benchExpert } from "@llmkit/bench-expert";
import { command as benchServing } from "@llmkit/bench-serving";
import { command as benchStorage } from "@llmkit/bench-storage";
import { command as captureExperiments } from "@llmkit/capture-experiments";
import type { Command } from "@llmkit/cli-kit";
import { command as profileDecode } from "@llmkit/profile-decode";
import { command as tuneExperts } from "@llmkit/tune-experts";
import { abCommand } from "./ab/command.js";
import { compareCommand } from "./compare/command.js";
import { completionCommand } from "./completion/command.js";
import { doctorCommand } from "./doctor/command.js";
import { estimateCommand } from "./estimate/command.js";
import { mergeCommand } from "./merge/command.js";
import { reportCommand } from "./report/command.js";
import { rootCommand } from "./root.js";
import { sizeCommand } from "./size/command.js";
import { sizeKvCacheCommand } from "./size-kv-cache/command.js";
import { tuneServingCommand } from "./tune-serving/command.js";

/** The `llmkit` command, to mount in a yargs program. */
export const command: Command = rootCommand([
  benchExpert,
  benchStorage,
  benchServing,
  captureExperiments,
  tuneExperts,
  tuneServingCommand,
  profileDecode,
  estimateCommand,
  sizeCommand,
  sizeKvCacheCommand,
  compareCommand,
  abCommand,
  reportCommand,
  mergeCommand,
  doctorCommand,
  completionCommand(() => command),
]);
