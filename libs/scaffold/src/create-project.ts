import { mkdir, readdir, readFile, writeFile } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { SetupError } from 'hookbus';
import { messageOf } from 'hookbus/internal/lifecycle';
import { manifest, PACKAGE_ROOT } from 'hookbus/internal/manifest';
import { nameSchema } from 'hookbus/internal/setup';
import { packHookbus } from './pack-hookbus.js';

const TEMPLATES = { typescript: 'hook-service', python: 'python-service' };
/** Without it, npm would leave .gitignore out of the package, and this repository's tools would take the rest for theirs. */
const SUFFIX = '.tpl';

/** Resolves with the name of the service. */
export async function createProject(
  dir: string,
  name = basename(resolve(dir)),
  language: keyof typeof TEMPLATES = 'typescript',
): Promise<string> {
  const problem = nameSchema.safeParse(name).error?.issues[0]?.message;
  if (problem) throw new SetupError(`"${name}" can't name a service: ${problem}. Give another with --name.`);
  await checkEmpty(dir);

  const { version, dependencies, devDependencies } = manifest;
  const tarball = `vendor/hookbus-${version}.tgz`;
  const values: Record<string, string | undefined> = {
    name,
    packageName: name.toLowerCase(),
    tarball,
    nodeTypesRange: dependencies['@types/node'],
    typescriptRange: devDependencies.typescript,
  };
  const files = new Map<string, string | Uint8Array>([[tarball, await packHookbus()]]);
  const templates = join(PACKAGE_ROOT, 'libs/scaffold/templates', TEMPLATES[language]);
  for (const path of await readdir(templates, { recursive: true })) {
    if (!path.endsWith(SUFFIX)) continue;
    const template = await readFile(join(templates, path), 'utf8');
    files.set(
      path.slice(0, -SUFFIX.length),
      template.replace(/\{\{(\w+)\}\}/g, (_, key: string) => values[key] as string),
    );
  }

  try {
    for (const [path, content] of files) {
      await mkdir(dirname(join(dir, path)), { recursive: true });
      await writeFile(join(dir, path), content, { flag: 'wx' });
    }
  } catch (cause) {
    throw unusable(dir, messageOf(cause).split(',')[0], cause);
  }
  return name;
}

async function checkEmpty(dir: string): Promise<void> {
  const entries = await readdir(dir).catch((cause: NodeJS.ErrnoException) => {
    if (cause.code === 'ENOENT') return [];
    throw unusable(dir, cause.code === 'ENOTDIR' ? 'it is not a directory' : cause.message.split(',')[0], cause);
  });
  if (entries.length > 0) throw unusable(dir, 'it is not empty');
}

function unusable(dir: string, problem: string | undefined, cause?: unknown): SetupError {
  return new SetupError(`Can't make a project in ${dir}: ${problem}. Give a new or empty directory.`, { cause });
}
