import { useEffect, useRef } from 'react';
import { Link } from 'wouter';
import { addressOf, useValues } from '../base/address.js';
import type { Request } from '../base/api.js';
import { Select } from '../parts/select.js';
import { RUN_TONES } from './outcomes.js';

type Values = ReturnType<typeof useValues>[0];

const ATTRIBUTE = 'attribute.';
const TIMES = { since: 'From', until: 'To' };
const OUTCOMES = [{ value: '', label: 'Any' }, ...Object.keys(RUN_TONES).map((value) => ({ value, label: value }))];

export function attributeValue(name: string, value: string): Values {
  return { [ATTRIBUTE + name]: value };
}

/** The search that an address stands for. The server says what is wrong with one that was mistyped. */
export function searchIn(values: Values): Request<'runs'> {
  const { agent, session, service, outcome, since, until, page } = values;
  const named = Object.entries(values).filter(([name]) => name.startsWith(ATTRIBUTE));
  return {
    agent,
    service,
    sessionId: session,
    outcome: outcome as Request<'runs'>['outcome'],
    since: since === undefined ? undefined : Date.parse(since),
    until: until === undefined ? undefined : Date.parse(until),
    attributes: Object.fromEntries(named.map(([name, value = '']) => [name.slice(ATTRIBUTE.length), value])),
    pageToken: page,
  };
}

export function Filters({ attributes }: { attributes: readonly string[] }) {
  const [values, change] = useValues();
  const inAddress = Object.keys(searchIn(values).attributes ?? {});
  const texts = [
    ...[...new Set([...attributes, ...inAddress])].map((name) => [ATTRIBUTE + name, name]),
    ...Object.entries({ session: 'Session', agent: 'Agent', service: 'Service' }),
  ];

  // The fields follow the address by a reset, since drawing them anew would take the focus from the one in use.
  const fields = useRef<HTMLFormElement>(null);
  const address = addressOf('/runs', values);
  useEffect(() => fields.current?.reset(), [address]);

  function search(form: HTMLFormElement): void {
    // An id that was pasted from a ticket often brings a space along.
    const typed = Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, (value as string).trim()]));
    // An address holds UTC, so that it means the same to a colleague in another time zone.
    for (const name of Object.keys(TIMES)) typed[name] &&= new Date(typed[name]).toISOString();
    change({ ...typed, page: undefined });
  }

  return (
    <form
      ref={fields}
      role="search"
      className="card padded filters"
      onSubmit={(event) => {
        event.preventDefault();
        search(event.currentTarget);
      }}
    >
      <Select key={values.outcome} label="Outcome" name="outcome" choices={OUTCOMES} defaultValue={values.outcome} />
      {texts.map(([name = '', label]) => (
        <label key={name}>
          <span>{label}</span>
          <input name={name} defaultValue={values[name] ?? ''} autoCapitalize="off" spellCheck={false} />
        </label>
      ))}
      {Object.entries(TIMES).map(([name, label]) => (
        <label key={name}>
          <span>{label}</span>
          <input name={name} type="datetime-local" defaultValue={asLocalTime(values[name])} />
        </label>
      ))}
      <button type="submit" data-tone="accent">
        Search
      </button>
      {Object.keys(values).length > 0 && (
        <Link className="button" href="/runs">
          Clear
        </Link>
      )}
    </form>
  );
}

function asLocalTime(utc = ''): string {
  const time = new Date(utc);
  return new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toJSON()?.slice(0, 16) ?? '';
}
