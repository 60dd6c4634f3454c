import { AfterInvocationEvent, AfterToolCallEvent, type HookProvider } from 'hookbus';
import { about, record, suffer } from './instruments.js';

async function observe(event: Parameters<typeof about>[0]): Promise<void> {
  await suffer();
  record({ kind: 'observed', ...about(event) });
}

export default {
  name: 'audit',
  registerHooks(registry) {
    registry.addObserver(AfterInvocationEvent, observe, { name: 'endings' });
    registry.addObserver(AfterToolCallEvent, observe, { name: 'calls', ordered: false });
  },
} satisfies HookProvider;
