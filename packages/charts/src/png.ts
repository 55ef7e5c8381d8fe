// Renders SVG to PNG with resvg's WebAssembly build, which is loaded on first use.
import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";

type Renderer = (svg: string) => Uint8Array;

let renderer: Promise<Renderer> | undefined;

/** Draws one of our charts with the font that ships with this package, so that it looks the same anywhere. */
export async function toPng(svg: string): Promise<Uint8Array> {
  renderer ??= loadRenderer();
  return (await renderer)(svg);
}

async function loadRenderer(): Promise<Renderer> {
  const read = (name: string): Promise<Buffer> => readFile(createRequire(import.meta.url).resolve(name));
  const [{ initWasm, Resvg }, wasm, font] = await Promise.all([
    import("@resvg/resvg-wasm"),
    read("@resvg/resvg-wasm/index_bg.wasm"),
    read("dejavu-fonts-ttf/ttf/DejaVuSans.ttf"),
  ]);
  // The application may have initialised resvg already.
  await initWasm(wasm).catch((error) => {
    if (!/already initialized/i.test(String(error))) throw error;
  });
  return (svg) => {
    const drawing = new Resvg(svg, { font: { fontBuffers: [font], defaultFontFamily: "DejaVu Sans" } });
    const image = drawing.render();
    try {
      return image.asPng();
    } finally {
      image.free();
      drawing.free();
    }
  };
}
