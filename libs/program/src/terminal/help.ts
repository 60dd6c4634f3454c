/** The end of a command's help. */
export function examples(...commandLines: string[]): string {
  return [`\nExample${commandLines.length > 1 ? 's' : ''}:`, ...commandLines.map((line) => `  $ ${line}`)].join('\n');
}
