import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { ROOT, startNode } from '../support/processes.js';

const FIXTURE = fileURLToPath(new URL('./types.fixture.ts', import.meta.url));

test('the documented writes and the whole table compile, and each forbidden write is a type error', async () => {
  const tsc = startNode([`${ROOT}node_modules/typescript/bin/tsc`, '--project', import.meta.dirname, '--listFiles']);
  const { code, stdout } = await tsc.exited;
  expect(stdout.split('\n').filter((line) => line.includes('error TS'))).toEqual([]);
  expect([code, stdout.includes(FIXTURE)]).toEqual([0, true]);
});
