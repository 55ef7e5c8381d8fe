export { ChartError } from "./error.js";
export { type LineChart, lineChart } from "./line.js";
export { type Point, type SurfaceMesh, surfaceMesh } from "./mesh.js";
export { toPng } from "./png.js";
export { type SurfaceChart, surfaceChart } from "./surface.js";
