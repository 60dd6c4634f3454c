// Checks that each workspace's manifest and tsconfig name what it imports, as turbo's cache and tsc's order of building
// rest on that. With --write it puts them right.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual, parseArgs } from 'node:util';
import { expectedFields, readJson } from './expected.js';

const { write } = parseArgs({ options: { write: { type: 'boolean' } } }).values;
const root = process.cwd();
const { fields, problems } = expectedFields(root);

for (const [path, expected] of fields) {
  const actual = readJson(root, path);
  // Through JSON, which drops what is undefined.
  const wanted = JSON.parse(JSON.stringify({ ...actual, ...expected }));
  const stale = Object.keys(expected).filter((field) => !isDeepStrictEqual(actual[field], wanted[field]));
  if (stale.length === 0) continue;
  if (write) writeFileSync(join(root, path), `${JSON.stringify(wanted, undefined, 2)}\n`);
  else problems.push(`${path} is out of date in ${stale.join(' and ')}. Run "npm run sync".`);
}

for (const problem of problems) console.error(problem);
process.exitCode = problems.length > 0 ? 1 : 0;
