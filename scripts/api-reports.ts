// Compares each package's built types with its committed report in api/. With --write, updates the reports.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { CompilerState, Extractor, ExtractorConfig, ExtractorLogLevel } from "@microsoft/api-extractor";
import { type Member, members, workspaceRoot } from "./workspace.js";

const reportFolder = join(workspaceRoot, "api");
const write = process.argv.includes("--write");
mkdirSync(reportFolder, { recursive: true });

const entryOf = ({ folder }: Member): string => join(folder, "dist", "index.d.ts");
let compilerState: CompilerState | undefined;

for (const member of members()) {
  const { name, folder } = member;
  const entry = entryOf(member);
  const compilerOptions = {
    module: "nodenext",
    target: "es2023",
    strict: true,
    skipLibCheck: true,
    types: ["node"],
  };
  const config = ExtractorConfig.prepare({
    configObject: {
      projectFolder: folder,
      mainEntryPointFilePath: entry,
      compiler: { overrideTsconfig: { compilerOptions, files: [entry] } },
      apiReport: {
        enabled: true,
        reportFileName: name,
        reportFolder,
        reportTempFolder: join(folder, ".turbo"),
      },
      newlineKind: "lf",
      messages: {
        extractorMessageReporting: {
          default: { logLevel: ExtractorLogLevel.None },
          // A type that is in a signature must be exported, or users cannot name it.
          "ae-forgotten-export": { logLevel: ExtractorLogLevel.Error, addToApiReportFile: false },
        },
        tsdocMessageReporting: { default: { logLevel: ExtractorLogLevel.None } },
      },
    },
    configObjectFullPath: undefined,
    packageJsonFullPath: join(folder, "package.json"),
  });
  // One program serves every package, so Node's types are read once.
  compilerState ??= CompilerState.create(config, { additionalEntryPoints: members().map(entryOf) });
  const { apiReportChanged, errorCount } = Extractor.invoke(config, {
    compilerState,
    localBuild: write,
    messageCallback(message) {
      message.handled = message.logLevel !== ExtractorLogLevel.Error;
    },
  });
  if (errorCount > 0 || (apiReportChanged && !write)) {
    console.error(
      `error: api/${name}.api.md does not match the built package; run pnpm generate and review the change`,
    );
    process.exitCode = 1;
  }
}
