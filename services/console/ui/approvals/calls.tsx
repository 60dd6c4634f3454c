import type { Question } from '../../src/contract.js';
import { visible } from '../base/format.js';
import { Text } from '../parts/text.js';

/** Whole, with nothing folded away: this is what the answer lets run. */
export function Calls({ calls }: Pick<Question, 'calls'>) {
  return calls.map(({ toolUseId, name, inputJson }) => (
    <pre key={toolUseId}>
      <strong>{visible(name)}</strong> {indented(JSON.parse(inputJson))}
    </pre>
  ));
}

/** A hook may give any value as its reason. Many give the call's input, which is shown anyway. */
export function Reason({ reasonJson: json, calls }: Pick<Question, 'reasonJson' | 'calls'>) {
  if (json === '' || (calls.length === 1 && calls[0]?.inputJson === json)) return null;
  const reason: unknown = JSON.parse(json);
  return (
    <p>
      <Text>{typeof reason === 'string' ? reason : json}</Text>
    </p>
  );
}

function indented(value: unknown): string {
  return visible(JSON.stringify(value, undefined, 2));
}
