/** `hookbus/internal/terminal`: text that is safe to show, colours, tables and log lines. */

export { examples } from './help.js';
export { formatEntry, type LogEntry, parseEntry } from './log-line.js';
export { plural, table } from './table.js';
export { forShell, paint, printJson, type Style, safeLine, safeText } from './terminal.js';
