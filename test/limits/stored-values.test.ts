import { BeforeInvocationEvent } from 'hookbus';
import { MAX_BUS_VALUES } from 'hookbus/internal/values';
import { expect } from 'vitest';
import { provider } from '../bus/support/agents.js';
import { test } from '../bus/support/rig.js';
import { read, say } from '../bus/support/sessions.js';

test('a stored message opens whole, though it has more values than any input may', async ({ rig }) => {
  const bus = await rig.bus();
  const all = Array(MAX_BUS_VALUES + 1).fill(0);
  const grow = provider('grow', (registry) =>
    registry.addCallback(BeforeInvocationEvent, ({ messages }) => messages[0].content.push({ guardContent: { all } }), {
      timeoutMs: 30_000,
    }),
  );
  await say(bus, 's', 'one', { hooks: [grow] });
  const { transcript } = await read(bus, 's');
  expect(transcript[0].content[1].guardContent.all).toHaveLength(all.length);
  expect((await say(bus, 's', 'two'))[0].content[1].guardContent.all).toHaveLength(all.length);
});
