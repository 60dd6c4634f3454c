import { BeforeToolCallEvent } from 'hookbus';
import { Redactor } from 'hookbus/guards';

const marker = {
  name: 'marker',
  registerHooks(registry) {
    registry.addCallback(BeforeToolCallEvent, function markDrafts({ toolUse: { input } }) {
      if (input.path.endsWith('.draft')) input.content = `DRAFT: ${input.content}`;
    });
  },
};

export default [marker, new Redactor()];
