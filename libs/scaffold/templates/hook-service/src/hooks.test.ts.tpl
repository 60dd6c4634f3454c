import assert from 'node:assert/strict';
import { test } from 'node:test';
import { BeforeToolCallEvent } from 'hookbus';
import { fire } from 'hookbus/testing';
import hooks from './hooks.js';

const runSql = (sql: string) => fire(hooks, BeforeToolCallEvent, { toolUse: { name: 'run_sql', input: { sql } } });

test('refuses to drop a table', async () => {
  const { outcome, event } = await runSql('DROP TABLE users');
  assert.equal(outcome, 'cancelled');
  assert.equal(event.cancel, 'Schema changes are not allowed');
});

test('lets a query through', async () => {
  const { outcome } = await runSql('SELECT count(*) FROM users');
  assert.equal(outcome, 'passed');
});
