import { rankOptions, toolFlags } from "@llmkit/cli-kit";
import { storageOptions } from "@llmkit/storage/option-table";

export const flags = { ...storageOptions, ...toolFlags, ...rankOptions };
