import { expect, test } from 'vitest';
import { strandsHost } from './hosts/strands-host.js';
import { runTable } from './run-table.js';
import { TABLE } from './table/index.js';

runTable(strandsHost);

test('each shortfall names a row of the table', () => {
  const names = Object.values(TABLE).flatMap((topic) => topic.map(({ name }) => name));
  expect(names).toEqual(expect.arrayContaining(Object.keys(strandsHost.unmet)));
});
