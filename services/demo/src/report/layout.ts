import { paint, safeText } from 'hookbus/internal/terminal';

const INDENT = '  ';
const LABEL_WIDTH = 16;

/** The columns that a section's lines may take. */
export const WIDTH = Math.min(Math.max(process.stdout.columns || 0, 100), 120) - INDENT.length;

export function title(model: string | undefined): void {
  console.log(`${paint('bold', 'hookbus demo')}: an agent whose hooks run in other processes, over NATS.`);
  console.log(
    model === undefined
      ? 'The model is scripted: it makes the same calls whatever it is asked. All else is real.\n' +
          'For a real model: npm start -- --model bedrock:MODEL_ID "any prompt"'
      : `The model is ${model}.`,
  );
}

export function section(heading: string, lines: readonly string[]): void {
  console.log(['', paint('bold', paint('cyan', heading)), ...lines.map((line) => line && INDENT + line)].join('\n'));
}

/** A label, and beside it text from the run, wrapped. */
export function labelled(label: string, text: string): string[] {
  const room = WIDTH - LABEL_WIDTH;
  const piece = new RegExp(`.{1,${room}}(?: |$)|.{${room}}`, 'gu');
  return safeText(text)
    .split('\n')
    .flatMap((line) => line.match(piece) ?? [''])
    .map((line, index) => paint('bold', (index === 0 ? label : '').padEnd(LABEL_WIDTH)) + line.trimEnd());
}

/** Prints a section's text as it comes, wrapped. */
export class LiveText {
  #column = 0;

  write(text: string): void {
    for (const word of safeText(text).match(new RegExp(`\\n|\\S{1,${WIDTH - 1}} ?|.`, 'gu')) ?? []) {
      if (word === '\n' || this.#column + word.length > WIDTH) this.endLine();
      if (word === '\n') continue;
      process.stdout.write(this.#column === 0 ? INDENT + word : word);
      this.#column += word.length;
    }
  }

  endLine(): void {
    if (this.#column > 0) process.stdout.write('\n');
    this.#column = 0;
  }
}
