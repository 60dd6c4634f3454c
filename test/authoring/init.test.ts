import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { createProject } from '../../libs/scaffold/src/create-project.js';
import { project } from '../cli/support.js';

it.each([
  ['.', 'policy', 'it is not empty'],
  ['notes.txt', 'policy', 'it is not a directory'],
  ['my policy', undefined, '"my policy" can\'t name a service'],
  ['policy', "it's", 'Give another with --name'],
])('refuses the directory %j with the name %j, and writes nothing', async (target, name, message) => {
  const { dir } = project({ 'notes.txt': 'Mine' });
  await expect(createProject(join(dir, target), name)).rejects.toThrow(message);
  expect(readdirSync(dir)).toEqual(['notes.txt']);
});
