import {
  type Attachments,
  decodeJson,
  encodeJson,
  type Fields,
  InvalidValue,
  isPlainJson,
  isPlainObject,
  put,
} from 'hookbus/internal/values';
import type { Attachment, Content, SharedField } from 'hookbus/proto/bus';
import { decodeDefinitions, encodeDefinitions } from './definitions.js';
import { Repeats } from './repeats.js';
import { fromRuns, toRuns } from './runs.js';

/** Fields whose items are shared one by one. */
const LISTS = new Set(['messages', 'history', 'toolSpecs']);
/** Fields that are shared whole. */
const SINGLES = new Set(['message', 'systemPrompt']);
/** Fields whose `message` is shared. */
const HOLDERS = new Set(['stopResponse', 'result']);

const NOTHING_SHARED: Content = { json: '', definitionsJson: new Uint8Array(), attachments: [], shared: [] };

type Define = (id: number, value: unknown) => void;

/** Content names a value that never arrived here. */
export class UnknownValue extends InvalidValue {}

/**
 * The messages, tool specs and attachments that both ends of a lease hold. Each crosses once, and
 * from then on as its id. Values are never edited in place, so one is recognised by identity.
 */
export class SharedValues {
  readonly #ids = new Map<unknown, number>();
  readonly #values = new Map<number, unknown>();
  readonly #lastLists = new Map<string, { values: readonly unknown[]; ids: readonly number[] }>();
  readonly #direction: 1 | -1;
  #lastId = 0;

  /** Each side counts its own way from zero, so both can define values at once. */
  constructor(side: 'agent' | 'worker') {
    this.#direction = side === 'agent' ? 1 : -1;
  }

  /** Content that is `unordered` may be read after what is encoded later, so nothing later relies on it. */
  encode(fields: Readonly<Fields>, unordered = false): Content {
    if (!hasShared(fields) && isPlainJson(fields)) return { ...NOTHING_SHARED, json: JSON.stringify(fields) };
    const definitions: [number, unknown][] = [];
    const attachments: Attachment[] = [];
    const shared: SharedField[] = [];
    const whole: Fields = {};

    const define = (id: number, value: unknown) => definitions.push([id, value]);
    const share = (path: string, values: readonly unknown[]) =>
      shared.push({ path, runs: toRuns(this.#idsOf(path, values, define)) });
    for (const field in fields) {
      const value = fields[field];
      if (value === undefined) continue;
      if (LISTS.has(field) && Array.isArray(value)) share(field, value);
      else if (SINGLES.has(field)) share(field, [value]);
      else if (HOLDERS.has(field) && isPlainObject(value) && value.message !== undefined) {
        share(`${field}.message`, [value.message]);
        whole[field] = { ...value, message: undefined };
      } else whole[field] = value;
    }

    const outside = this.#outside(attachments);
    const content = {
      json: encodeJson(whole, outside),
      definitionsJson: encodeDefinitions(definitions, outside),
      attachments,
      shared,
    };
    if (unordered) {
      for (const [, value] of definitions) this.#ids.delete(value);
      for (const { data } of attachments) this.#ids.delete(data);
      this.#lastLists.clear();
    }
    return content;
  }

  /** Throws `InvalidValue`. */
  decode({ json, definitionsJson, attachments, shared }: Content): Fields {
    // Copied, as a view would keep the whole network buffer alive.
    for (const { id, data } of attachments) this.#learn(id, new Uint8Array(data));
    const repeats = new Repeats();
    const outside = this.#outside([], repeats);
    const definitions = decodeDefinitions(definitionsJson, outside);
    const fields = decodeJson(json, outside);
    if (!isPlainObject(fields)) throw new InvalidValue('its content has the wrong shape');
    for (const [id, value] of definitions) this.#learn(id, value);

    for (const { path, runs } of shared) {
      const values = fromRuns(runs, (id) => this.#find(id));
      repeats.countIn(values, runs);
      const holder = path.endsWith('.message') ? path.slice(0, -'.message'.length) : '';
      if (LISTS.has(path)) fields[path] = values;
      else if (SINGLES.has(path)) fields[path] = values[0];
      else if (HOLDERS.has(holder) && isPlainObject(fields[holder])) put(fields[holder], 'message', values[0]);
      else throw new InvalidValue('it shares a field that is never shared');
    }
    return fields;
  }

  #outside(added: Attachment[], repeats?: Repeats): Attachments {
    return {
      attach: (data) => this.#idOf(data, (id) => added.push({ id, data })),
      find: (id) => {
        const data = this.#find(id);
        repeats?.count(data);
        if (data instanceof Uint8Array) return data;
        throw new InvalidValue('it names an attachment that is not one');
      },
    };
  }

  /** A list is mostly the last one with more at its end, and comparing is far cheaper than looking up. */
  #idsOf(path: string, values: readonly unknown[], define: Define): number[] {
    const last = this.#lastLists.get(path);
    const ids = values.map(
      (value, index) => (value === last?.values[index] && last?.ids[index]) || this.#idOf(value, define),
    );
    this.#lastLists.set(path, { values, ids });
    return ids;
  }

  #idOf(value: unknown, define: Define): number {
    const known = this.#ids.get(value);
    if (known !== undefined) return known;
    this.#lastId += this.#direction;
    this.#values.set(this.#lastId, value);
    this.#ids.set(value, this.#lastId);
    define(this.#lastId, value);
    return this.#lastId;
  }

  #learn(id: unknown, value: unknown): void {
    if (!Number.isInteger(id) || Math.sign(id as number) !== -this.#direction || this.#values.has(id as number)) {
      throw new InvalidValue("it defines an id that is not the sender's to define");
    }
    this.#ids.set(value, id as number);
    this.#values.set(id as number, value);
  }

  #find(id: number): unknown {
    const value = this.#values.get(id);
    if (value === undefined) throw new UnknownValue('it names a value that was never defined');
    return value;
  }
}

function hasShared(fields: Readonly<Fields>): boolean {
  for (const field in fields) if (LISTS.has(field) || SINGLES.has(field) || HOLDERS.has(field)) return true;
  return false;
}
