import { expect, test } from 'vitest';
import { MessageAddedEvent } from './table.js';

test('a history may lose its oldest messages, but not the call of a result that stays', () => {
  const history = [
    { role: 'user', content: [{ text: 'Pay.' }] },
    { role: 'assistant', content: [{ toolUse: { toolUseId: 'a', name: 'pay', input: {} } }] },
    { role: 'user', content: [{ toolResult: { toolUseId: 'a', content: [] } }] },
    { role: 'assistant', content: [{ toolUse: { toolUseId: 'b', name: 'pay', input: {} } }] },
  ];
  const dropping = (count) => () => MessageAddedEvent.check({ history: history.slice(count) }, { history });

  expect(dropping(1)).not.toThrow();
  expect(dropping(2)).toThrow('message 0 has a tool result that answers no call');
  expect(dropping(3)).not.toThrow();
  expect(dropping(4)).toThrow('must keep the tool calls');
});
