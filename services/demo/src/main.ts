import { Command } from 'commander';
import { exit, runMain } from 'hookbus/internal/lifecycle';
import { examples } from 'hookbus/internal/terminal';
import { runDemo } from './demo.js';

const PROMPT =
  'My SSN is 123-45-6789. What is 10 divided by 0? And please refund my $25, with a receipt to ann@example.com.';

const program = new Command('npm start --')
  .description('Runs an agent and its hook services as separate processes, and shows what the hooks did.')
  .argument('[prompt]', 'what to ask the agent', PROMPT)
  .option('--model <spec>', 'bedrock:MODEL_ID or openai:NAME, in place of the scripted model')
  .addHelpText('after', examples('npm start', 'npm start -- --model bedrock:MODEL_ID "What is 12 divided by 4?"'))
  .action(async (prompt: string, { model }: { model?: string }) => exit(await runDemo(prompt, model)));

runMain(() => program.parseAsync());
