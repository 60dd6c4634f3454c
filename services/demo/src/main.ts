import { Command, Option } from 'commander';
import { exit, runMain } from 'hookbus/internal/lifecycle';
import { examples } from 'hookbus/internal/terminal';
import { runConsoleDemo } from './console/console-demo.js';
import { runDemo } from './demo.js';

const PROMPT =
  'My SSN is 123-45-6789. What is 10 divided by 0? And please refund my $25, with a receipt to ann@example.com.';

const program: Command = new Command('npm start --')
  .description('Runs an agent and its hook services as separate processes, and shows what the hooks did.')
  .argument('[prompt]', 'what to ask the agent', PROMPT)
  .option('--model <spec>', 'bedrock:MODEL_ID or openai:NAME, in place of the scripted model')
  .addOption(
    // Endless traffic on a real model would run up a bill.
    new Option('--console', 'keep running behind the web console, with made-up traffic').conflicts('model'),
  )
  .addHelpText(
    'after',
    examples('npm start', 'npm start -- --console', 'npm start -- --model bedrock:MODEL_ID "What is 12 divided by 4?"'),
  )
  .action(async (prompt: string, options: { model?: string; console?: boolean }) => {
    if (options.console && prompt !== PROMPT)
      program.error('error: --console makes up its own prompts. Drop the prompt, or drop --console.');
    await exit(await (options.console ? runConsoleDemo() : runDemo(prompt, options.model)));
  });

runMain(() => program.parseAsync());
