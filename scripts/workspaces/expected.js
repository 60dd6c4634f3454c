import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { importsOfWorkspace } from './imports.js';

const SCRIPTS = {
  build: 'tsc',
  lint: 'oxlint --config ../../.oxlintrc.json --type-aware --deny-warnings',
};

/** Users get these by the root's manifest though no file imports them. CONTRIBUTING.md says why. */
const SHIPPED_WITHOUT_IMPORT = /^@(aws|aws-sdk|smithy|types)\//;

export function readJson(root, path) {
  return existsSync(join(root, path)) ? JSON.parse(readFileSync(join(root, path), 'utf8')) : {};
}

/**
 * Works out, from the imports and the root's manifest, what the other manifests and the tsconfigs must say.
 * `fields` maps a file's path to the fields that it must have. `problems` are those that need a person to solve them.
 */
export function expectedFields(root) {
  const shipped = readJson(root, 'package.json');
  const folders = shipped.workspaces
    .flatMap((pattern) => foldersOf(root, pattern))
    .filter((folder) => existsSync(join(root, folder, 'src')));
  const entries = Object.entries(shipped.exports)
    .map(([entry, built]) => [posix.join('hookbus', entry), built])
    .filter(([, built]) => built.includes('/dist/'));
  const owners = new Map(entries.map(([entry, built]) => [entry, built.slice('./'.length, built.indexOf('/dist/'))]));
  const repository = { root, shipped, folders, owners, problems: [] };

  const paths = entries.map(([entry, built]) => [entry, [built.replace('/dist/', '/src/').replace(/\.js$/, '.ts')]]);
  const { compilerOptions } = readJson(root, 'tsconfig.base.json');
  const pages = folders.filter((folder) => hasPage(root, folder)).map((folder) => `${folder}/ui`);
  const fields = new Map([
    ['tsconfig.json', { references: [...folders, ...pages].map((path) => ({ path })) }],
    ['tsconfig.base.json', { compilerOptions: { ...compilerOptions, paths: Object.fromEntries(paths) } }],
  ]);
  const imported = new Set();
  for (const folder of folders) {
    const { manifest, tsconfig } = workspaceFields(repository, folder);
    fields.set(`${folder}/package.json`, manifest).set(`${folder}/tsconfig.json`, tsconfig);
    for (const name of Object.keys(manifest.dependencies ?? {})) imported.add(name);
  }
  for (const name of Object.keys(shipped.dependencies)) {
    if (imported.has(name) || SHIPPED_WITHOUT_IMPORT.test(name)) continue;
    repository.problems.push(`package.json gives users ${name}, which no source imports. Take it out.`);
  }
  return { fields, problems: repository.problems };
}

function workspaceFields({ root, shipped, folders, owners, problems }, folder) {
  const { source, tests, testFiles } = importsOfWorkspace(root, folder);
  const nameOf = (workspace) =>
    readJson(root, `${workspace}/package.json`).name ?? `@hookbus/${posix.basename(workspace)}`;
  const workspacesIn = (specifiers) =>
    folders.filter((other) => other !== folder && specifiers.some((specifier) => owners.get(specifier) === other));
  const rangesOf = (specifiers, known, where) => {
    const ranges = new Map(workspacesIn(specifiers).map((workspace) => [nameOf(workspace), '*']));
    for (const name of new Set(specifiers.map(packageOf))) {
      if (name === 'hookbus') continue;
      if (known[name]) ranges.set(name, known[name]);
      else problems.push(`${folder} imports ${name}. Add it to ${where} in the root's package.json.`);
    }
    return ranges;
  };

  // An optional peer is the user's to install. Here it is there only for development.
  const isPeer = (specifier) => packageOf(specifier) in (shipped.peerDependencies ?? {});
  const dependencies = rangesOf(
    source.filter((one) => !isPeer(one)),
    shipped.dependencies,
    'dependencies',
  );
  const everything = { ...shipped.dependencies, ...shipped.devDependencies };
  const devDependencies = rangesOf([...tests, ...source.filter(isPeer)], everything, 'devDependencies');
  for (const name of dependencies.keys()) devDependencies.delete(name);

  for (const path of testFiles.filter((one) => !one.startsWith(`${folder}/`) && !one.startsWith('test/'))) {
    problems.push(`The tests of ${folder} import ${path}, which their cache can't follow. Import it by "hookbus/…".`);
  }

  const test = testFiles.length > 0 ? `vitest run --root ../.. --project unit ${folder}/src/` : undefined;
  const build = hasPage(root, folder) ? 'tsc && tsc -p ui && node bundle.js' : SCRIPTS.build;
  const { scripts } = readJson(root, `${folder}/package.json`);
  const references = workspacesIn(source).map((workspace) => ({ path: posix.relative(folder, workspace) }));
  return {
    manifest: {
      name: nameOf(folder),
      private: true,
      type: 'module',
      // The generated code has checks of its own.
      scripts: { ...scripts, ...(folder === 'proto' ? { build } : { ...SCRIPTS, build, test }) },
      dependencies: sorted(dependencies),
      devDependencies: sorted(devDependencies),
    },
    tsconfig: {
      extends: posix.relative(folder, 'tsconfig.base.json'),
      references: references.length > 0 ? references : undefined,
    },
  };
}

/** A page for browsers is in `ui`. It ships as a bundle, so users don't install what it imports. */
function hasPage(root, folder) {
  return existsSync(join(root, folder, 'ui'));
}

function foldersOf(root, pattern) {
  if (!pattern.endsWith('/*')) return [pattern];
  return readdirSync(join(root, posix.dirname(pattern)))
    .sort()
    .map((name) => pattern.replace('*', name));
}

function packageOf(specifier) {
  return specifier.split('/', specifier.startsWith('@') ? 2 : 1).join('/');
}

function sorted(ranges) {
  return ranges.size > 0 ? Object.fromEntries([...ranges].sort(([a], [b]) => a.localeCompare(b, 'en'))) : undefined;
}
