export type { Scale, Tick } from "./axis.js";
export { ChartError } from "./error.js";
export { type LineChart, lineChart } from "./line.js";
export { type ColourKey, type Facet, type Point, type SurfaceMesh, surfaceMesh } from "./mesh.js";
export { drawPlotArea, MAX_PLOT_DOTS, type PlotArea, type PlotPoint, type PlotSeries } from "./plot-area.js";
export { toPng } from "./png.js";
export { type SurfaceChart, surfaceChart } from "./surface.js";
export type { Heading } from "./svg.js";
