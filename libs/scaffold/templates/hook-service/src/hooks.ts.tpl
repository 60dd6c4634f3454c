import { BeforeToolCallEvent, type HookProvider } from 'hookbus';

export default {
  name: '{{name}}',
  version: '0.1.0',
  registerHooks(registry) {
    registry.addGuard(
      BeforeToolCallEvent,
      (event) => {
        if (/drop\s+table/i.test(String(event.toolUse.input.sql))) event.cancel = 'Schema changes are not allowed';
      },
      { name: 'no-drop', tools: ['run_sql'] },
    );
  },
} satisfies HookProvider;
