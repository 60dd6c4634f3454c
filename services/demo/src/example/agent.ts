import { Agent } from 'hookbus/agent';
import { ScriptedModel } from 'hookbus/models';
import { script } from './script.js';
import { tools } from './tools.js';

/** It names no hook: `hookbus agent` connects it to the bus, and its --model replaces the scripted one. */
export default () =>
  new Agent({
    name: 'support',
    systemPrompt:
      'You are a support agent. Use your tools for all arithmetic and refunds, and answer briefly. ' +
      'A token in square brackets stands for personal data: copy it exactly wherever you need that data.',
    model: new ScriptedModel([script], { repeat: true }),
    tools,
  });
