/** `hookbus/internal/console`: the web console, as `hookbus console` serves it. */

export { type ConsoleOptions, checkConsoleOptions } from './options.js';
export { type ConsoleServer, serveConsole } from './serve-console.js';
