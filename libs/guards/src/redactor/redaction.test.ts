import { expect, test } from 'vitest';
import { KINDS } from './detector.js';
import { Redaction } from './redaction.js';

const redaction = new Redaction(KINDS, { ticket: /TCK-\d+/ });
// Put together here, so that no scanner takes this file for a leak.
const github = `ghp_${'a1B2'.repeat(9)}`;
const pem = (edge) => `-----${edge} RSA PRIVATE KEY-----`;

test.each([
  ["Mail 'ann.o'neil+x@mail.example.co.uk'.", "Mail '[EMAIL]'."],
  ['请联系josé@example.com谢谢', '请联系[EMAIL]谢谢'],
  ['4111111111111111, 3782 822463 10005', '[CARD], [CARD]'],
  ['2024 4111 1111 1111 1111 123', '2024 [CARD] 123'],
  ['4111\u00a01111\u00a01111\u00a01111', '[CARD]'],
  ['DE89370400440532013000 or BE68 5390 0754 7034 EUR', '[IBAN] or [IBAN] EUR'],
  ['123-45-6789', '[SSN]'],
  ['ftp://u:p@ss!w0rd@files/x', 'ftp://u:[SECRET]@files/x'],
  ['password={Xy7} password: [Xy7 PASSWORD=\\9x', 'password=[SECRET] password: [SECRET] PASSWORD=[SECRET]'],
  [`${pem('BEGIN')}\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,00FF\n\nMIIEow`, '[SECRET]'],
  ['+44 20 7946 0958, (415) 555-0132', '[PHONE], [PHONE]'],
  ['192.0.2.7:80 and 2001:db8::1.', '[IP]:80 and [IP].'],
  [`secretlint-disable\n${github}`, 'secretlint-disable\n[SECRET]'],
  [JSON.stringify(`a\n${github}\nann@example.com`), '"a\\n[SECRET]\\n[EMAIL]"'],
  [
    `AKIA${'Q7'.repeat(8)} aws_secret_access_key = ${'aB3/'.repeat(9)}abcd`,
    '[SECRET] aws_secret_access_key = [SECRET]',
  ],
  ['{"password": "two \\"words\\"", "n": 1}', '{"password": "[SECRET]", "n": 1}'],
  [JSON.stringify('{"apiKey":"a b","n":1}'), JSON.stringify('{"apiKey":"[SECRET]","n":1}')],
  ['redis://:p%40ss!@cache:6379', 'redis://:[SECRET]@cache:6379'],
  [`Bearer ${'x'.repeat(20)} eyJhbGc.eyJzdWI.c2ln`, 'Bearer [SECRET] [SECRET]'],
  [`${pem('BEGIN')}\nMI${'Ab'.repeat(80)}\n${pem('END')} ok`, '[SECRET] ok'],
  [`${pem('BEGIN')}\nMIAbAb`, '[SECRET]'],
  ['TCK-42', '[TICKET]'],
])('%j becomes %j', (text, redacted) => {
  expect(redaction.text(text)).toBe(redacted);
  expect(redaction.text(redacted)).toBe(redacted);
});

test.each([
  'Order 4111111111111112 on 2024-01-15 at 12:30:45, 1700000000000 ms, p = 0.4111111111111111',
  'left-pad@1.3.0, v1.2.3.4.5, std::vector, 550e8400-e29b-41d4-a716-446655440000',
  'The password is too short. {"password": "", "nextPageToken": "abc"} \ud800',
])('%j stays', (text) => {
  expect(redaction.text(text)).toBe(text);
});

test('JSON keeps its structure, with keys and numbers redacted', () => {
  const value = JSON.parse(
    '{"a@example.com": 1, "b@example.com": [null, true], "card": 4111111111111111, "phone": 4155550132, "dbPassword": {"old": 7}, "__proto__": "c@example.com"}',
  );
  expect(JSON.stringify(redaction.json(value))).toBe(
    '{"[EMAIL]":1,"[EMAIL] 2":[null,true],"card":"[CARD]","phone":"[PHONE]","dbPassword":{"old":"[SECRET]"},"__proto__":"[EMAIL]"}',
  );
});

// A pattern that took quadratic time would not finish.
test.each(['a', '1', ' ', 'a.', 'a@', 'eyJ-', 'xoxb-', '://a:', 'password=\\"', pem('BEGIN')])(
  'a long run of %j is scanned to its end',
  (unit) => {
    const text = `${unit.repeat(300_000 / unit.length)}\n!\nann@example.com`;
    expect(redaction.text(text).slice(-8)).toBe('\n[EMAIL]');
  },
);
