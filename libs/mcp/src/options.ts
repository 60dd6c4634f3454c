import { basename, resolve } from 'node:path';
import { readOptions } from 'hookbus';
import { z } from 'zod';

const milliseconds = z
  .int()
  .positive()
  .max(2 ** 31 - 1);

/** It takes `process.env.NAME` as it is typed, and refuses a variable that isn't set. */
const settings = z.record(
  z.string(),
  z.string().optional().pipe(z.string('expected text. If it comes from an environment variable, set that')),
);

const common = {
  /** Put before each tool's name, as in `files_`. */
  prefix: z
    .string()
    .regex(/^[\w-]{0,32}$/, 'expected up to 32 letters, digits, "_" or "-"')
    .default(''),
  /** Only these tools, by the server's names. */
  include: z.array(z.string()).readonly().optional(),
  /** Not these tools, by the server's names. */
  exclude: z.array(z.string()).readonly().default([]),
  /** From the server's name for a tool to the agent's, which gets no prefix. */
  rename: z.record(z.string(), z.string()).default({}),
  /** How long one call may take. */
  timeoutMs: milliseconds.default(60_000),
  /** How long the server may take to start, and to list its tools. */
  startTimeoutMs: milliseconds.default(60_000),
};

const stdioSchema = z.strictObject({
  ...common,
  /** The program to start. No shell reads it. */
  command: z.string('expected the command that starts the server, or else a url').min(1),
  args: z.array(z.string()).readonly().default([]),
  /** Added to the few variables that the server inherits, such as `PATH` and `HOME`. */
  env: settings.default({}),
  cwd: z
    .string()
    .default('.')
    .transform((path) => resolve(path)),
  /** Gets what the server writes to its standard error. */
  onStderr: z.custom<(text: string) => void>((value) => typeof value === 'function', 'expected a function').optional(),
});

const httpSchema = z.strictObject({
  ...common,
  /** The server's Streamable HTTP endpoint. */
  url: z
    .union([z.string(), z.instanceof(URL).transform(String)])
    .pipe(z.url({ protocol: /^https?$/, error: 'expected an http or https URL' }))
    .transform((url) => new URL(url))
    .refine((url) => !url.username && !url.password, 'expected no login in the URL. Pass it in headers'),
  // The error that fetch has for a bad header would repeat the secret in it.
  headers: settings
    .refine(
      (headers) => Object.values(headers).every((value) => /^[\t -~]*$/.test(String(value).trim())),
      'expected each value to be one line of ASCII',
    )
    .default({}),
});

export type McpOptions = z.input<typeof stdioSchema> | z.input<typeof httpSchema>;
export type StdioSettings = z.output<typeof stdioSchema>;
export type HttpSettings = z.output<typeof httpSchema>;
export type Settings = StdioSettings | HttpSettings;

export function readSettings(options: McpOptions): Settings {
  return readOptions('mcpTools', 'url' in Object(options) ? httpSchema : stdioSchema, options);
}

/** These only start another program, whose name is their first argument. */
const LAUNCHER = /^(node|npx|bunx|uvx|python[\d.]*)$/;
const BEFORE_PROGRAM = ['-y', '--yes', '-m'];

/** Names the server without its own arguments or its URL's path, which often hold a key. */
export function labelOf(settings: Settings): string {
  if ('url' in settings) return `The MCP server at ${settings.url.origin}`;
  const { command, args } = settings;
  const program = args.find((arg) => !BEFORE_PROGRAM.includes(arg)) ?? '';
  const isLaunched = LAUNCHER.test(basename(command)) && /^(?!-)[\w@./-]+$/.test(program);
  return `The MCP server "${isLaunched ? `${command} ${program}` : command}"`;
}
