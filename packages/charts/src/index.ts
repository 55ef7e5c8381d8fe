export { ChartError } from "./error.js";
export { type LineChart, lineChart } from "./line.js";
export { toPng } from "./png.js";
export { type SurfaceChart, surfaceChart } from "./surface.js";
