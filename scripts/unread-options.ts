// Finds options that are declared in a table and that no code reads, since such a flag would be accepted and ignored.
//
// TypeScript reports unused variables but not unused properties, so this asks its type checker. The types that
// are derived from a table keep a link from each property to its entry in the table. An entry counts as read
// when some code accesses or destructures that property, or hands the options to a type that names it too.
import ts from "typescript";

/** The functions and constants of `@llmkit/core` make entries of these types. */
const OPTION_TYPES = new Set(["Option", "OptionWithDefault", "RequiredOption"]);

/** Gives each unread option as `FILE:LINE: NAME`. */
export function findUnreadOptions(program: ts.Program): string[] {
  const checker = program.getTypeChecker();
  const files = program.getSourceFiles().filter((file) => !file.isDeclarationFile);
  const entries = files.flatMap((file) => descendantsOf(file).filter((node) => isTableEntry(node, checker)));
  const names = new Set(entries.map(nameOf));
  const read = new Set<ts.Node>();
  for (const node of files.flatMap(descendantsOf)) {
    for (const property of propertiesReadBy(node, names, checker)) {
      for (const declaration of property.declarations ?? []) read.add(declaration);
    }
  }
  return entries.filter((entry) => !read.has(entry)).map(describeEntry);
}

function descendantsOf(file: ts.SourceFile): ts.Node[] {
  const nodes: ts.Node[] = [];
  const visit = (node: ts.Node): void => {
    nodes.push(node);
    ts.forEachChild(node, visit);
  };
  visit(file);
  return nodes;
}

/** A hidden flag is exempt: it is there to accept another tool's command line, and may mean nothing here. */
function isTableEntry(node: ts.Node, checker: ts.TypeChecker): node is ts.PropertyAssignment {
  if (!ts.isPropertyAssignment(node) || /\bisHidden: true\b/.test(node.getText())) return false;
  const { initializer } = node;
  const mayBeOption = ts.isCallExpression(initializer) || ts.isIdentifier(initializer);
  return mayBeOption && isOption(checker.getTypeAtLocation(initializer));
}

function isOption(type: ts.Type): boolean {
  return OPTION_TYPES.has(type.getSymbol()?.name ?? "");
}

function nameOf(entry: ts.PropertyAssignment): string {
  return entry.name.getText();
}

function propertiesReadBy(node: ts.Node, names: ReadonlySet<string>, checker: ts.TypeChecker): ts.Symbol[] {
  const valuesOf = (holder: ts.Node, wanted: readonly string[]): ts.Symbol[] => {
    const known = wanted.filter((name) => names.has(name));
    if (known.length === 0) return [];
    const properties = variantsOf(checker.getTypeAtLocation(holder)).flatMap((type) =>
      known.flatMap((name) => checker.getPropertyOfType(type, name) ?? []),
    );
    // `table.seed` reads the entry itself, and not the value that the user gave.
    return properties.filter((property) => !isOption(checker.getTypeOfSymbol(property)));
  };

  if (ts.isPropertyAccessExpression(node)) return valuesOf(node.expression, [node.name.text]);
  if (ts.isElementAccessExpression(node)) {
    const keys = variantsOf(checker.getTypeAtLocation(node.argumentExpression));
    const literalKeys = keys.flatMap((key) => (key.isStringLiteral() ? key.value : []));
    return valuesOf(node.expression, literalKeys);
  }
  if (ts.isBindingElement(node) && !node.dotDotDotToken) {
    return valuesOf(node.parent, [(node.propertyName ?? node.name).getText()]);
  }
  if (ts.isSpreadAssignment(node)) return valuesOf(node.expression, namesExpectedOf(node.parent, checker));
  if (ts.isIdentifier(node) && ts.isCallExpression(node.parent)) {
    return valuesOf(node, namesExpectedOf(node, checker));
  }
  return [];
}

/** The properties that the receiver of an expression declares by itself, and does not take from a table. */
function namesExpectedOf(expression: ts.Expression, checker: ts.TypeChecker): string[] {
  const expected = checker.getContextualType(expression);
  const properties = expected ? variantsOf(expected).flatMap((type) => type.getProperties()) : [];
  return properties
    .filter(({ declarations }) => declarations?.some(ts.isPropertySignature))
    .map(({ name }) => name);
}

function variantsOf(type: ts.Type): ts.Type[] {
  return type.isUnion() ? type.types : [type];
}

function describeEntry(entry: ts.PropertyAssignment): string {
  const file = entry.getSourceFile();
  const { line } = file.getLineAndCharacterOfPosition(entry.getStart());
  return `${file.fileName}:${line + 1}: ${nameOf(entry)}`;
}
