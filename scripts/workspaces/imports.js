import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { parseSync, Visitor } from 'oxc-parser';

const isTest = (path) => path.endsWith('.test.ts');
const isRelative = (specifier) => specifier.startsWith('.');

/** A test may import an entry in the text of a program that it runs, and its result then depends on that entry too. */
const ENTRY_IN_TEXT = /(?:from |import\()\\?['"](hookbus[\w/-]*)\\?['"]/g;

/** The packages and entries that a workspace's source imports, and those that its tests and their helpers import. */
export function importsOfWorkspace(root, folder) {
  const files = readdirSync(join(root, folder, 'src'), { recursive: true })
    .map((name) => posix.join(folder, 'src', name.replaceAll('\\', '/')))
    .filter((path) => path.endsWith('.ts'));
  const read = (path) => readFileSync(join(root, path), 'utf8');
  const inSource = files.filter((path) => !isTest(path)).flatMap((path) => specifiersIn(path, read(path)));

  const inTests = [];
  // The set grows as helpers are found, and the loop goes on to them.
  const testFiles = new Set(files.filter(isTest));
  for (const path of testFiles) {
    const specifiers = specifiersIn(path, read(path));
    inTests.push(...specifiers, ...[...read(path).matchAll(ENTRY_IN_TEXT)].map(([, entry]) => entry));
    for (const specifier of specifiers.filter(isRelative)) {
      const target = posix.join(posix.dirname(path), specifier).replace(/\.js$/, '.ts');
      if (!files.includes(target) && existsSync(join(root, target))) testFiles.add(target);
    }
  }
  const named = (specifiers) => specifiers.filter((name) => !isRelative(name) && !name.startsWith('node:'));
  return { source: named(inSource), tests: named(inTests), testFiles: [...testFiles] };
}

function specifiersIn(path, text) {
  const specifiers = [];
  const note = ({ source }) => {
    if (typeof source?.value === 'string') specifiers.push(source.value);
  };
  new Visitor({
    ImportDeclaration: note,
    ImportExpression: note,
    ExportAllDeclaration: note,
    ExportNamedDeclaration: note,
    TSImportType: note,
  }).visit(parseSync(path, text).program);
  return specifiers;
}
