import { writeFileSync } from 'node:fs';
import { BeforeToolCallEvent } from 'hookbus';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { agentWith, call, PLACES, scratchPath, useNats } from '../../test/rig.js';
import { ToolPolicy } from './tool-policy.js';

const { place } = useNats();

const intern = { attributes: { user: 'ivy', role: 'intern' } };
const manager = { attributes: { user: 'max', role: 'manager' } };
const rules = [
  { name: 'managers', tools: '*', when: 'attributes.role == "manager"', effect: 'allow' },
  { name: 'reading', tools: ['read_*'], effect: 'allow' },
  {
    name: 'payments',
    tools: 'pay',
    effect: 'ask',
    approver: 'approver.role == "manager" && approver.user != attributes.user',
  },
];
const otherQuestion = {
  name: 'confirm',
  registerHooks: (registry) =>
    registry.addGuard(
      BeforeToolCallEvent,
      (event) => void event.interrupt({ name: 'sure', reason: event.toolUse.input }),
      {
        tools: ['read_file'],
      },
    ),
};

async function answer({ agent }, value, who) {
  const { interrupts } = await agent.invoke('Go', intern);
  return agent.resume({ [interrupts[0].id]: value }, who);
}

describe.each(PLACES)('%s', (where) => {
  test('the first rule that matches decides, and no match denies', async () => {
    const run = agentWith(await place(where, new ToolPolicy({ rules })), [
      call('read_file'),
      call('delete_file'),
      'ok',
    ]);
    await run.agent.invoke('Go', intern);
    expect(run.said()).toEqual(['done', 'This call to delete_file is not allowed.']);
  });

  test("an approval lends none of the approver's rights to the rest of the batch or the run", async () => {
    const batch = { toolUses: [{ name: 'pay' }, { name: 'delete_file' }] };
    const run = agentWith(await place(where, new ToolPolicy({ rules })), [
      batch,
      call('delete_file'),
      call('pay'),
      'ok',
    ]);
    const { interrupts } = await answer(run, true, manager);
    expect(run.ran).toEqual(['pay']);
    expect(interrupts).toMatchObject([{ name: 'payments', reason: { tool: 'pay', caller: intern.attributes } }]);
  });
});

test.each([
  ['yes', manager, true],
  [false, manager, false],
  ['no', manager, false],
  ['yes, but less', manager, false],
  [1, manager, false],
  [{ approved: true }, manager, false],
  [true, intern, false],
  [true, { attributes: { user: 'ivy', role: 'manager' } }, false],
  [true, {}, false],
])('the answer %j from %j approves: %s', async (value, who, approves) => {
  const run = agentWith({ hooks: [new ToolPolicy({ rules })] }, [call('pay'), 'ok']);
  await answer(run, value, who);
  expect(run.ran).toEqual(approves ? ['pay'] : []);
});

test('a no stands when the rule that asked no longer matches', async () => {
  let asks = 1;
  const policy = new ToolPolicy({
    default: 'allow',
    rules: [{ name: 'once', tools: 'pay', when: () => asks-- > 0, effect: 'ask' }],
  });
  const run = agentWith({ hooks: [policy] }, [call('pay'), 'ok']);
  await answer(run, false, manager);
  expect(run.said()).toEqual([expect.stringContaining('was not approved')]);
});

test('a new prompt during a pause is judged by its own caller', async () => {
  const run = agentWith({ hooks: [new ToolPolicy({ rules })] }, [call('pay'), call('delete_file'), 'ok']);
  await run.agent.invoke('Pay', intern);
  await run.agent.invoke('Delete', manager);
  expect(run.ran).toEqual(['delete_file']);
});

test("after another hook's pause, it still judges by the caller", async () => {
  const policy = new ToolPolicy({ rules: rules.slice(0, 1) });
  const batch = { toolUses: [{ name: 'read_file' }] };
  const run = agentWith({ hooks: [policy, otherQuestion] }, [batch, call('delete_file'), 'ok']);
  const { interrupts } = await run.agent.invoke('Go', manager);
  await run.agent.resume({ [interrupts[0].id]: true }, intern);
  expect(run.ran).toEqual(['read_file', 'delete_file']);
});

test('a question shows only the attributes that the policy names', async () => {
  const run = agentWith({ hooks: [new ToolPolicy({ rules })] }, [call('pay')]);
  const { interrupts } = await run.agent.invoke('Go', { attributes: { ...intern.attributes, apiKey: 'secret' } });
  expect(interrupts[0].reason.caller).toEqual(intern.attributes);
});

test('a question expires when its rule says', async () => {
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => vi.useRealTimers());
  const policy = new ToolPolicy({ rules: [{ name: 'payments', tools: 'pay', effect: 'ask', expires: '2h' }] });
  const run = agentWith({ hooks: [policy] }, [call('pay'), 'ok']);
  const { interrupts } = await run.agent.invoke('Go');
  expect(interrupts[0].expiresAt).toBe(Date.now() + 7_200_000);
  vi.setSystemTime(interrupts[0].expiresAt);
  await Promise.allSettled([run.agent.resume({ [interrupts[0].id]: true })]);
  expect(run.ran).toEqual([]);
});

test.each([
  [[['PAY', 'deny']], 'allow', []],
  [[['Pa*', 'allow']], 'deny', ['pay']],
  [
    [
      ['Pay', 'allow'],
      ['pay', 'deny'],
    ],
    'allow',
    [],
  ],
  [
    [
      ['Pay', 'allow'],
      ['*', 'ask'],
    ],
    'allow',
    [],
  ],
  [
    [
      ['Pay', 'ask'],
      ['p*', 'deny'],
    ],
    'allow',
    [],
  ],
  [
    [
      ['pay', 'allow'],
      ['Pay', 'deny'],
    ],
    'deny',
    ['pay'],
  ],
])('letter case is ignored, but not to get past a rule: %j, else %s, runs %j', async (given, otherwise, ran) => {
  const named = given.map(([tools, effect], index) => ({ name: `r${index}`, tools, when: 'true', effect }));
  const run = agentWith({ hooks: [new ToolPolicy({ rules: named, default: otherwise })] }, [call('pay'), 'ok']);
  const { interrupts } = await run.agent.invoke('Go');
  expect(run.ran).toEqual(ran);
  expect(interrupts).toHaveLength(given.at(-1)[1] === 'ask' ? 1 : 0);
});

test.each([
  ['input.amount == 5 && input.amount in [4, 5] && input.amount > 4', 'matched'],
  [
    'input.amount * 2 + 1 == 11 && input.amount / 2 == 2.5 && input.amount % 2 == 1 && 10 - input.amount == 5',
    'matched',
  ],
  ['input.nested.constructor == "x" && agent == "clerk" && tool.matches("^p")', 'matched'],
  ['input.?missing.orValue(0) > 1', 'done'],
  ['input.missing > 1', 'could not be checked: No such key: missing'],
  ['input.text > 100', 'could not be checked'],
  ['input.amount / 0 > 1', 'could not be checked'],
  ['input.amount', 'neither true nor false'],
  [async () => false, 'neither true nor false'],
  [({ input }) => input.amount === 5, 'matched'],
])('the condition %s gives "%s"', async (when, said) => {
  const policy = new ToolPolicy({
    default: 'allow',
    rules: [{ name: 'r', tools: 'pay', when, effect: 'deny', reason: 'matched' }],
  });
  const run = agentWith({ hooks: [policy] }, [
    call('pay', { amount: 5, text: '500', nested: { constructor: 'x' } }),
    'ok',
  ]);
  await run.agent.invoke('Go');
  expect(run.said()[0]).toContain(said);
});

describe('a policy file', () => {
  const yaml = 'rules:\n  - name: small\n    tools: pay\n    when: input.amount < 10\n    effect: allow\n';
  const json = JSON.stringify(
    { rules: [{ name: 'small', tools: 'pay', when: 'input.amount < 10', effect: 'allow' }] },
    null,
    '\t',
  );
  const load = (text) => {
    const file = scratchPath('policy.yaml');
    writeFileSync(file, text);
    return new ToolPolicy({ file });
  };
  const asWindowsSavesIt = (text) => `\uFEFF${text.replaceAll('\n', '\r\n\r\n')}`;

  test.each([yaml, json, asWindowsSavesIt(yaml), asWindowsSavesIt(json), yaml.replaceAll('\n', '\r')])(
    'is read however it was saved: %#',
    async (text) => {
      const run = agentWith({ hooks: [load(text)] }, [call('pay', { amount: 5 }), call('pay', { amount: 50 }), 'ok']);
      await run.agent.invoke('Go');
      expect(run.said()).toEqual(['done', 'This call to pay is not allowed.']);
    },
  );

  test.each([
    [yaml.replace('when', 'wehn'), ':4: rules[0].wehn: unknown key'],
    [json.replace('when', 'wehn'), ':6: rules[0].wehn: unknown key'],
    [`${yaml}defualt: deny`, ':6: defualt: unknown key'],
    [`${yaml}    when: "true"`, ':6: Map keys must be unique'],
    [json.replace('"effect"', '"when": "true", "effect"'), ':7: Map keys must be unique'],
    [yaml.replace('input.', 'inptu.'), ':4: rules[0].when: the condition is not valid: Unknown variable: inptu'],
    [yaml.replace('input.', 'approver.'), 'Unknown variable: approver'],
    [yaml.replace('< 10', '<'), ':4: rules[0].when: the condition is not valid'],
    [yaml.replace('input.amount < 10', 'size(tool)'), 'it gives int'],
    [yaml.replace(' < 10', '.matches("(")'), ':4: rules[0].when: the condition is not valid: error parsing regexp'],
    [yaml.replace(' < 10', '.matches("a(?!b)")'), 'RE2, which has no lookaround'],
    [yaml.replace('input.amount < 10', ''), ':4: rules[0].when: expected a CEL condition'],
    [yaml.replace('input.amount < 10', '! input.large'), ':4: YAML takes a leading "!"'],
    [yaml.replace('pay', '*_file'), ':3: YAML takes a leading "*"'],
    [yaml.replace('pay', 'pay, refund'), ':3: rules[0].tools[0]: expected one tool name'],
    [yaml.replace('allow', 'alow'), ':5: rules[0].effect'],
    [`${yaml}    approver: "true"`, ':6: rules[0].approver: only a rule'],
    [`${yaml}  - { name: small, tools: pay, effect: deny }`, ':6: rules[1].name: two rules'],
    [
      `${yaml}  - { name: a, tools: "*", effect: allow }\n  - { name: b, tools: pay, effect: deny }`,
      ':7: rules[2].tools: "pay" never',
    ],
    [`${yaml}    expires: 2h`, ':6: rules[0].expires: only a rule'],
    [`${yaml.replace('allow', 'ask')}    expires: 7200`, ':6: rules[0].expires: expected a whole number and a unit'],
    [`${yaml}  - { name: a, tools: "p*", effect: allow }\n  - { name: b, tools: Pay, effect: deny }`, '"Pay" never'],
    [yaml.replace('    tools', '\ttools'), /:3: this line is indented with a tab[^\n]*$/],
    [yaml.replace('    when', '  \twhen'), /:4: this line is indented with a tab[^\n]*$/],
    [yaml.replace('  - name', '\t- name'), /:2: this line is indented with a tab[^\n]*$/],
    [json.replace('"pay",', '"pay", // Why'), /:5: JSON has no comments[^\n]*$/],
    [json.replace('"when"', '/* Why */ "when"'), /:6: JSON has no comments[^\n]*$/],
    [`// Why\n${json}`, /:1: JSON has no comments[^\n]*$/],
    [json.replace('"pay",', '"pay"').replace('small', 'http://a // b'), ':6: Missing ,'],
    [yaml.replace('tools: ', 'tools:\u00a0'), ':3: this line has a no-break space'],
    [`${yaml}---\n${yaml}`, ':6: a second YAML document'],
    ['', ':1: the policy'],
    [Buffer.from(`\uFEFF${yaml}`, 'utf16le'), 'in UTF-8'],
  ])('with a mistake stops start-up: %#', (text, message) => {
    expect(() => load(text)).toThrow(message);
    expect(() => load(text)).toThrow('policy.yaml');
  });
});

test('options are strict', () => {
  expect(() => new ToolPolicy({ rules, defualt: 'deny' })).toThrow('defualt');
  expect(() => new ToolPolicy({ rules, file: 'policy.yaml' })).toThrow('rules');
});
