import { expect, test } from 'vitest';
import { HookbusError, HookError, SetupError } from './errors.js';

const cause = new Error('why');

test.for([
  [new HookError({ event: 'BeforeToolCall' }, { code: 'timeout', detail: 'is slow.', cause }), 'timeout'],
  [new SetupError('Wrong.', { cause }), 'setup'],
])('%s can be caught as a HookbusError, with its code and cause', ([error, code]) => {
  expect(error).toBeInstanceOf(HookbusError);
  expect(error).toMatchObject({ code, cause });
});
