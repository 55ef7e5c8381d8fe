import { type EngineBackend, engineBackends, type Route } from "@llmkit/engines";

/** A value of `--backend`: one of OpenAI's two routes, or a name that an engine's record gives to a route. */
export type BackendName = "openai" | "openai-chat" | EngineBackend;

/** A route that was detected is reported under the first of its names here. */
export const backendRoutes: Readonly<Record<BackendName, Route>> = {
  openai: "completions",
  "openai-chat": "chat",
  ...engineBackends,
};

export const backendNames = Object.keys(backendRoutes) as readonly BackendName[];

export function backendOfRoute(route: Route): BackendName {
  return backendNames.find((name) => backendRoutes[name] === route) as BackendName;
}
