import {
  type Attachments,
  decodeJson,
  encodeJson,
  type Fields,
  InvalidValue,
  isPlainJson,
  isPlainObject,
  put,
} from 'hookbus/host';
import type { Attachment, Content, SharedField } from 'hookbus/proto/bus';
import { fromRuns, toRuns } from './runs.js';

/** Fields whose items are shared one by one. */
const LISTS = new Set(['messages', 'history', 'toolSpecs']);
/** Fields that are shared whole. */
const SINGLES = new Set(['message', 'systemPrompt']);
/** Fields whose `message` is shared. */
const HOLDERS = new Set(['stopResponse', 'result']);

/** Content names a value that never arrived here. */
export class UnknownValue extends InvalidValue {}

/**
 * The messages, tool specs and attachments that both ends of a lease hold. Each crosses once, and
 * from then on as its id. Values are never edited in place, so one is recognised by identity.
 */
export class SharedValues {
  readonly #ids = new Map<unknown, number>();
  readonly #values = new Map<number, unknown>();
  readonly #direction: 1 | -1;
  #lastId = 0;

  /** Each side counts its own way from zero, so both can define values at once. */
  constructor(side: 'agent' | 'worker') {
    this.#direction = side === 'agent' ? 1 : -1;
  }

  encode(fields: Readonly<Fields>): Content {
    const definitions: [number, unknown][] = [];
    const attachments: Attachment[] = [];
    const shared: SharedField[] = [];
    const whole: Fields = {};

    const idOf = (value: unknown) => this.#idOf(value, (id) => definitions.push([id, value]));
    const share = (path: string, values: readonly unknown[]) => shared.push({ path, runs: toRuns(values.map(idOf)) });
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
    const definitionsJson =
      definitions.length > 0 ? `[${definitions.map(([id, value]) => `[${id},${jsonOf(value, outside)}]`).join()}]` : '';
    return { json: encodeJson(whole, outside), definitionsJson, attachments, shared };
  }

  /** Throws `InvalidValue`. */
  decode({ json, definitionsJson, attachments, shared }: Content): Fields {
    // Copied, as a view would keep the whole network buffer alive.
    for (const { id, data } of attachments) this.#learn(id, new Uint8Array(data));
    const outside = this.#outside([]);
    const definitions = definitionsJson ? decodeJson(definitionsJson, outside) : [];
    const fields = decodeJson(json, outside);
    if (!Array.isArray(definitions) || !isPlainObject(fields))
      throw new InvalidValue('its content has the wrong shape');
    for (const definition of definitions) {
      if (!Array.isArray(definition) || definition.length !== 2) throw new InvalidValue('it holds a bad definition');
      this.#learn(definition[0], definition[1]);
    }

    for (const { path, runs } of shared) {
      const values = fromRuns(runs, (id) => this.#find(id));
      const holder = path.endsWith('.message') ? path.slice(0, -'.message'.length) : '';
      if (LISTS.has(path)) fields[path] = values;
      else if (SINGLES.has(path)) fields[path] = values[0];
      else if (HOLDERS.has(holder) && isPlainObject(fields[holder])) put(fields[holder], 'message', values[0]);
      else throw new InvalidValue('it shares a field that is never shared');
    }
    return fields;
  }

  #outside(added: Attachment[]): Attachments {
    return {
      attach: (data) => this.#idOf(data, (id) => added.push({ id, data })),
      find: (id) => {
        const data = this.#find(id);
        if (data instanceof Uint8Array) return data;
        throw new InvalidValue('it names an attachment that is not one');
      },
    };
  }

  #idOf(value: unknown, define: (id: number) => void): number {
    const known = this.#ids.get(value);
    if (known !== undefined) return known;
    this.#lastId += this.#direction;
    this.#values.set(this.#lastId, value);
    // Calls arrive in order, but a small reply can overtake a parked one, so a worker waits until the agent names it.
    if (this.#direction === 1) this.#ids.set(value, this.#lastId);
    define(this.#lastId);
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
    if (!this.#ids.has(value)) this.#ids.set(value, id);
    return value;
  }
}

const jsonTexts = new WeakMap<object, string>();

/** A message goes to every service, and is serialised for the first. One with attachments differs by lease. */
function jsonOf(value: unknown, attachments: Attachments): string {
  let json = jsonTexts.get(value as object);
  if (json === undefined) {
    json = encodeJson(value, attachments);
    if (typeof value === 'object' && value !== null && isPlainJson(value)) jsonTexts.set(value, json);
  }
  return json;
}
