import { shapeOf } from "../shape.js";
import type { Layout } from "./types.js";

/** The fields of a `Layout` alone. */
export function layoutOf(model: Layout): Layout {
  const { numExperts, topK, moeLayers } = model;
  return { ...shapeOf(model), numExperts, topK, moeLayers };
}
