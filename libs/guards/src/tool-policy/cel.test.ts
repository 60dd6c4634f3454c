import { BeforeToolCallEvent } from 'hookbus';
import { fire } from 'hookbus/testing';
import { expect, test } from 'vitest';
import { agentWith, call } from '../../test/rig.js';
import { celCompiler } from './cel.js';
import { ToolPolicy } from './tool-policy.js';

const evaluate = (source, input) => celCompiler({ input: 'map<string, dyn>' })(source).evaluate({ input });

const INPUT = { zero: 0, one: 1, huge: 1e308, empty: '', nan: 'NaN', word: 'abc', mixed: ['x', '1'], none: null };
const UNCHECKABLE = [
  'input.zero / input.zero > 1.0',
  'input.one / input.zero < 1.0',
  'input.zero / 0 > 1',
  'input.one % 0 == 1',
  'input.huge * input.huge - input.huge * input.huge > 0.0',
  'input.one / (input.huge + input.huge) > 1.0',
  'double(input.nan) > 1.0',
  'double("-inf") > 1.0',
  'double("1e999") < 1.0',
  'double("0x10") > 1.0',
  'double(input.word) > 1.0',
  'double(input.none) > 1.0',
  'int(input.empty) > 1',
  'int(input.huge) < 1',
  'uint(input.empty) > 1u',
  'bool(input.word)',
  'input.mixed[1] == 1',
  'input.one != input.mixed[1]',
  'input.mixed[1] in [1, 2]',
  'dyn("True") == true',
  'timestamp("2026-02-31T00:00:00Z") > timestamp(0)',
  'timestamp("whenever it suits you 1") > timestamp(0)',
  'timestamp("2026-01-01T00:00:00.000") > timestamp(0)',
  'timestamp(0) + duration("9999999999999h") > timestamp(0)',
  'duration("h") > duration("1s")',
  'bytes("{\\"a\\": 1e999}").json().a < 1.0',
  'input.mixed.exists(x, int(x) == 1)',
  'input.mixed.all(x, int(x) == 2)',
  '[input.zero].map(x, x / x).size() == 0',
  'cel.bind(x, input.zero / input.zero, x != x)',
];

test.for(UNCHECKABLE)('%s fails, and so does any condition around it', (part) => {
  for (const source of [
    part,
    `!(${part})`,
    `(${part}) || true`,
    `(${part}) && false`,
    `[1].exists(i, (${part}) || true)`,
  ]) {
    const { evaluate: run } = celCompiler({ input: 'map<string, dyn>' })(source);
    expect(() => run({ input: INPUT })).toThrow(/no finite number|as text|convert|conversion|overload for 'double/);
  }
});

test.for([
  'int("-12") == -12 && uint("7") == 7u && double("1.5e3") == 1500.0 && int(input.one) == 1 && bool("true")',
  'timestamp("2026-01-01T01:00:00+01:00") + duration("1h30m") == timestamp("2026-01-01T01:30:00.000Z")',
  'input.zero == 0 || input.one / input.zero > 1.0',
  'input.missing == 1 || input.one == 1 // A missing key is passed over, as CEL has it',
  'int(input.missing) == 1 || input.one == 1',
  String.raw`input.word.matches("(?i)^\\pL[[:alpha:]]C\\z") && !input.word.matches("^b") && input.word.matches(input.word)`,
])('%s holds', (source) => expect(evaluate(source, INPUT)).toBe(true));

test.for(['deny', 'ask', 'allow'])('a rule to %s refuses a call that gives NaN', async (effect) => {
  const rules = [{ name: 'ratio', tools: '*', when: 'input.a / input.b > 1.0', effect }];
  const toolUse = { name: 'pay', input: { a: 0, b: 0 } };
  expect(await fire(new ToolPolicy({ default: 'allow', rules }), BeforeToolCallEvent, { toolUse })).toMatchObject({
    event: { cancel: expect.stringContaining('no finite number') },
  });
});

test('so does a condition on the approver', async () => {
  const rules = [{ name: 'limit', tools: '*', effect: 'ask', approver: '!(input.amount > double(approver.limit))' }];
  const { agent, ran, said } = agentWith({ hooks: [new ToolPolicy({ rules })] }, [call('pay', { amount: 5 }), 'ok']);
  const { interrupts } = await agent.invoke('Go');
  await agent.resume({ [interrupts[0].id]: true }, { attributes: { limit: 'NaN' } });
  expect([ran, said()]).toEqual([[], [expect.stringContaining("double() can't convert")]]);
});

test.for(['.*DROP.*', '^(a+)+b', '(a|aa)*b'])('matches("%s") gets through a long line', (pattern) => {
  expect(evaluate(`input.sql.matches("${pattern}")`, { sql: 'a'.repeat(1_000_000) })).toBe(false);
});

test.for([
  ['input.list.all(a, input.list.all(b, a == b))', { list: Array(100_000).fill(1) }, 'took more than'],
  ['duration(input.text) > duration("1s")', { text: '1'.repeat(150_000) }, "can't convert"],
  ['input.text.matches(input.pattern)', { text: 'a'.repeat(150_000), pattern: 'a{999}b'.repeat(50) }, 'too large'],
  ['has(input.a) || bytes(input.text).json().size() > 0', { text: `[${'{},'.repeat(3_000_000)}{}]` }, 'values'],
])('%s is stopped for an input that would stall it', ([source, input, message]) => {
  expect(() => evaluate(source, input)).toThrow(message);
});
