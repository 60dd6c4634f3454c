import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { readTokens } from './tokens.js';

const [A, B, C] = ['a', 'b', 'c'].map((letter) => letter.repeat(32));

function read(text) {
  const folder = mkdtempSync(join(tmpdir(), 'hookbus-tokens-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, 'tokens.json'), text);
  return readTokens(join(folder, 'tokens.json'));
}

test.for(['"ada"', '"\\u0061da" '])('an identity that is named again, as %s, is an error', async (again) => {
  const reading = read(`{"ada": "${A}", "bob": ["${B}"], ${again}: "${C}"}`);
  await expect(reading).rejects.toThrow('entries 1 and 3 name one identity. Give it a list');
});

test('it reads a file as Windows saves it, and a token that looks like a key', async () => {
  const odd = `${A}","ada":"`;
  const ownerOf = await read(`\uFEFF{\r\n"ada": ${JSON.stringify([odd, B])}\r\n}\r\n`);
  expect([odd, B, C].map(ownerOf)).toEqual(['ada', 'ada', undefined]);
});

test('a file that is not JSON is refused with the line, and quotes nothing', async () => {
  const { message } = await read(`{\n"ada": "${A}",\n// Bob\n"bob": "${B}"}`).catch((error) => error);
  expect(message).toContain('line 3');
  expect(message).not.toMatch(/aaa|bbb/);
});
