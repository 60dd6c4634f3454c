import { describe, expect, test } from 'vitest';
import { CHANGED, pem, UNCHANGED } from '../../test/redaction-cases.js';
import { KINDS } from '../detection/options.js';
import { Scanner } from '../detection/scanner.js';
import { Redaction } from './redaction.js';

const redactionWith = (options = {}) =>
  new Redaction(
    new Scanner({ detect: KINDS, patterns: { ticket: /TCK-\d+/ }, regions: ['US'], detectors: [], ...options }),
  );
const redaction = redactionWith();

async function redact(text, using = redaction) {
  const passage = { text };
  await using.passages([passage]);
  return passage.text;
}

async function redactJson(json) {
  const passage = { json };
  await redaction.passages([passage]);
  return passage.json;
}

test.each(CHANGED)('%j becomes %j', async (text, redacted) => {
  expect(await redact(text)).toBe(redacted);
  expect(await redact(redacted)).toBe(redacted);
});

test.each(UNCHANGED)('%j stays', async (text) => {
  expect(await redact(text)).toBe(text);
});

test.each([
  ['GB', 'Try 020 7946 0958 or 07911 123456.', 'Try [PHONE] or [PHONE].'],
  ['DE', 'Unter 030 901820 oder 0151/23456789, seit 01.02.2024', 'Unter [PHONE] oder [PHONE], seit 01.02.2024'],
  ['FR', 'Au 01 42 68 53 00, pour 1 000 000', 'Au [PHONE], pour 1 000 000'],
])('the national numbers of %s are found only with that region', async (region, text, redacted) => {
  expect(await redact(text, redactionWith({ regions: [region] }))).toBe(redacted);
  expect(await redact(text)).toBe(text);
});

test("a user's pattern sees backslashes, and doesn't find labels", async () => {
  const using = redactionWith({ patterns: { login: /CORP\\\w+/, code: /[A-Z]{5}/ } });
  expect(await redact('CORP\\tom HELLO [EMAIL] [LOGIN]', using)).toBe('[LOGIN] [CODE] [EMAIL] [LOGIN]');
});

test("a built-in kind names a value that a user's pattern also finds, with or without an escape elsewhere", async () => {
  expect(await redact('password="TCK-42" ok')).toBe('password="[SECRET]" ok');
  expect(await redact('password="TCK-42" ok\\n')).toBe('password="[SECRET]" ok\\n');
});

test("a user's detector doesn't find labels", async () => {
  const capitals = (text) =>
    [...text.matchAll(/[A-Z]{3,}/g)].map(({ index, 0: word }) => ({
      start: index,
      end: index + word.length,
      label: 'org',
    }));
  expect(await redact('ACME [EMAIL] [ORG] [ACME]', redactionWith({ detectors: [capitals] }))).toBe(
    '[ORG] [EMAIL] [ORG] [[ORG]]',
  );
});

describe('JSON', () => {
  test('keeps its structure, with keys and numbers redacted', async () => {
    const value = JSON.parse(
      '{"a@example.com": 1, "b@example.com": [null, true], "card": 4111111111111111, "phone": 4155550132, "dbPassword": {"old": 7}, "__proto__": "c@example.com"}',
    );
    expect(JSON.stringify(await redactJson(value))).toBe(
      '{"[EMAIL]":1,"[EMAIL] 2":[null,true],"card":"[CARD]","phone":"[PHONE]","dbPassword":{"old":"[SECRET]"},"__proto__":"[EMAIL]"}',
    );
  });

  test.each([
    [{ env: [{ name: 'DB_PASS', value: 'x1' }] }, { env: [{ name: 'DB_PASS', value: '[SECRET]' }] }],
    [
      { Authorization: 'Basic dTpw', ssn: 78051121 },
      { Authorization: '[SECRET]', ssn: '[SSN]' },
    ],
    [
      ['--password', 'hunter', '--token', '--port', '1'],
      ['--password', '[SECRET]', '--token', '--port', '1'],
    ],
    [
      { ParameterKey: 'DBPassword', ParameterValue: 'x1' },
      { ParameterKey: 'DBPassword', ParameterValue: '[SECRET]' },
    ],
    [
      { pin: 4821, cardPin: '0042', cvv2: 737, otpCode: '482913', zipCode: 94110 },
      { pin: '[SECRET]', cardPin: '[SECRET]', cvv2: '[SECRET]', otpCode: '[SECRET]', zipCode: 94110 },
    ],
    [{ phones: [{ number: '5550132', kind: 'home' }] }, { phones: [{ number: '[PHONE]', kind: 'home' }] }],
    [
      { api_keys: ['one', 'two'], token: 'a8Kq3ZxL' },
      { api_keys: ['[SECRET]', '[SECRET]'], token: '[SECRET]' },
    ],
  ])('%j becomes %j', async (value, redacted) => {
    expect(await redactJson(value)).toEqual(redacted);
  });

  test.each([
    { headphones: [{ price: 99, sku: 12345678 }], phone: { brand: 'Acme', price: 99 } },
    {
      password: { type: 'string', minLength: 8 },
      hasPassword: 'yes',
      max_tokens: 4096,
      nextPageToken: 'a8Kq3ZxLa8Kq3ZxL',
    },
    { pin: 13, ledPin: 1024 },
    { key: 'PROJ-1234', password: '', secret: '${SECRET}', created: 1700000000000 },
  ])('%j stays', async (value) => {
    expect(await redactJson(value)).toBe(value);
  });
});

test('megabytes of base64 are left alone, or masked whole under a label', async () => {
  const blob = 'iVBORw0KGgoAAAANSUhEUg+/'.repeat(400_000);
  expect((await redact(blob)) === blob).toBe(true);
  expect(await redact(`password=${blob} ok`)).toBe('password=[SECRET] ok');
  expect(await redact(`password="${blob}" ok`)).toBe('password="[SECRET]" ok');
});

// A pattern that took quadratic time would not finish.
// biome-ignore format: a long list of short words
test.each([
  'a', '1', ' ', 'a.', 'a@', '1 ', '+1', '1111 ', 'ab12', 'eyJ-', 'eyJabc.', 'eyJ_', 'xoxb-', 'sk-ant-', '://a:',
  '\\n', '\x1b[0m', 'password=\\"', 'password=', 'token=a,', 'password="', 'password: |\n ', 'key', '<password>',
  'Bearer ', 'cookie: a=', 'curl -x ', 'token,a\n', `insert into t (password) values ('${'a'.repeat(60)}\\\n`,
  '_eyJ', 'passwords: ["a1", ', 'npm_aaaaaaaaaaaaaaaa.', 'SG.aaaaaaaaaaaaaaaa', pem('BEGIN'),
  'password\t', '| password ', 'a,password\nb,c,d\n', 'secret-', '.login("a", ', '\\u0022',
  'key=', 'api("a",', 'token=(', 'pin for ', '%2540', 'a%3D', 'if ("', 'secret=[1,', 'a_', 'ab_key_', 'MHcCAQEE', ' AB: ',
])('a long run of %j is scanned to its end', async (unit) => {
  const text = `${unit.repeat(200_000 / unit.length)}\n!\n, ann@example.com`;
  expect((await redact(text)).slice(-8)).toBe(' [EMAIL]');
});
