import { type Argument, parseSync, Visitor } from 'oxc-parser';

const LOADERS = new Set(['require', 'require.resolve', 'import.meta.resolve']);

/** What a file's text names in its imports, in their order. Imports of types load nothing, and computed names are left out. */
export function specifiersIn(file: string, text: string): string[] {
  const specifiers: string[] = [];
  const note = (node: Argument | null | undefined) => {
    if (node?.type === 'Literal' && typeof node.value === 'string') specifiers.push(node.value);
    if (node?.type === 'TemplateLiteral' && node.expressions.length === 0)
      specifiers.push(node.quasis[0]?.value.cooked ?? '');
  };
  new Visitor({
    ImportDeclaration: ({ source, importKind }) => importKind !== 'type' && note(source),
    ExportNamedDeclaration: ({ source, exportKind }) => exportKind !== 'type' && note(source),
    ExportAllDeclaration: ({ source, exportKind }) => exportKind !== 'type' && note(source),
    ImportExpression: ({ source }) => note(source),
    TSExternalModuleReference: ({ expression }) => note(expression),
    CallExpression: ({ callee, arguments: [first] }) =>
      LOADERS.has(text.slice(callee.start, callee.end)) && note(first),
  }).visit(parseSync(file, text).program);
  return specifiers;
}
