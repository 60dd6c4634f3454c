import { visible } from '../base/format.js';

/** Text from a user, a model or a hook. Its direction can't spill into what stands around it. */
export function Text({ children }: { children: string }) {
  return <bdi>{visible(children)}</bdi>;
}

/** Names with their values, such as a caller's attributes. */
export function Pairs({ values }: { values: Readonly<Record<string, string | number | boolean>> }) {
  return (
    <span className="row">
      {Object.entries(values).map(([name, value]) => (
        <span key={name} className="pair">
          <span className="muted">
            <Text>{name}</Text>
          </span>{' '}
          <Text>{String(value)}</Text>
        </span>
      ))}
    </span>
  );
}
