// Finds files that import each other, directly or through other files. Imports of types count too, because
// a reader meets the circle either way.

/** Each file's imports, by file. */
export type ImportGraph = ReadonlyMap<string, readonly string[]>;

/**
 * Walks the graph depth first. An import of a file that is still on the walk's path closes a circle.
 * Each circle is a list of files that starts and ends with the same one.
 */
export function findCircles(graph: ImportGraph): string[][] {
  const circles: string[][] = [];
  const finished = new Set<string>();
  const path: string[] = [];

  function visit(file: string): void {
    if (finished.has(file)) return;
    if (path.includes(file)) {
      circles.push([...path.slice(path.indexOf(file)), file]);
      return;
    }
    path.push(file);
    for (const imported of new Set(graph.get(file))) visit(imported);
    path.pop();
    finished.add(file);
  }

  for (const file of [...graph.keys()].sort()) visit(file);
  return circles;
}
