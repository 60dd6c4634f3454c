import { expect, test } from 'vitest';
import { readyLength, restore } from './restore.js';
import { newStored, Vault } from './vault.js';

function vaultOf(...values: string[]) {
  const vault = new Vault('a fixed key');
  for (const value of values) vault.keep(value, { label: 'VALUE', start: 0, end: value.length });
  return { vault, tokens: values.map(vault.hide) };
}

test('for any split, the pieces give what the whole text gives, and the model reads its text again', () => {
  const values = ['ann@example.com', 'Ann', '4321', '$& \ud83d [x]'];
  let seed = 7;
  const below = (limit: number) => (seed = (seed * 48_271) % 2_147_483_647) % limit;
  for (let round = 0; round < 500; round++) {
    const { vault, tokens } = vaultOf(...values);
    const others = ['[', ']', ' ', 'x', '7', '😀', '[VALUE_', '[VALUE_aaaaaaaaaaaa]', `${tokens[0].slice(0, -1)} `];
    const picks = Array.from({ length: 8 }, () => below(tokens.length + others.length));
    const text = picks.map((pick) => [...tokens, ...others][pick]).join('');

    let shown = '';
    let held = '';
    for (let at = 0, end = 0; at < text.length; at = end) {
      end = at + 1 + below(round % 2 ? 2 : 30);
      const piece = held + text.slice(at, end);
      const ready = readyLength(vault, piece);
      shown += restore(vault, piece.slice(0, ready), shown);
      held = piece.slice(ready);
    }
    shown += restore(vault, held, shown);
    expect(shown).toBe(picks.map((pick) => [...values, ...others][pick]).join(''));
    expect(vault.hide(shown)).toBe(text);
  }
});

test('only what can still become a token of this conversation is held', () => {
  const { vault, tokens } = vaultOf('ann@example.com');
  const held = (text: string) => text.slice(readyLength(vault, text));
  expect(['a [link', 'items[0', '[EMAIL_', '[VALUE_0', `To ${tokens[0]}`, 'plain'].map(held).join('')).toBe('');
  expect(['a [', 'a [[VAL', tokens[0].slice(0, -1)].map(held)).toEqual(['[', '[VAL', tokens[0].slice(0, -1)]);
  expect(readyLength(new Vault(newStored().key), 'a [')).toBe(3);
});

test('the state that 0.3.0 stores gives the same tokens for good', () => {
  const vault = new Vault('k3y');
  vault.catchUp({
    format: 1,
    key: 'k3y',
    values: '["EMAIL","ann@example.com"]\n["NAME","Ann"]\n["NAME","Ann",["","s"]]\n',
  });
  expect(vault.hide('ann@example.com, Anns')).toBe('[EMAIL_ejtcn4gnm7uu], [NAME_rux3g75iqd3y]s');
});
