import { ToolPolicy } from 'hookbus/guards';

/** It names only the parent. */
export default new ToolPolicy({
  agents: ['lead'],
  rules: [
    { name: 'reading', tools: ['read_*', 'list_*', 'writer'], effect: 'allow' },
    { name: 'writing', tools: 'write_file', effect: 'ask', approver: 'approver.role == "editor"' },
  ],
});
