import {
  type Attachments,
  decodeJson,
  encodeJson,
  type Fields,
  InvalidValue,
  isPlainObject,
} from 'hookbus/internal/values';
import type { Content } from 'hookbus/proto/bus';
import { Repeats } from './repeats.js';
import { checkPaths } from './shared-fields.js';

/** What calls and replies have in common: JSON, and the values and attachments that it refers to by id. */

const NO_BYTES = new Uint8Array();
const NONE: never[] = [];
const END_OF_DEFINITIONS = Buffer.from(']]');

/** Content with every field in its JSON, bytes included. */
export function plainContent(fields: Readonly<Fields>): Content {
  return { json: encodeJson(fields), definitionsJson: NO_BYTES, attachments: NONE, shared: NONE, digests: NONE };
}

/** For `encodeJson`, which never looks an attachment up. */
export function attaching(attach: Attachments['attach']): Attachments {
  return { attach, find: () => NO_BYTES };
}

/** The JSON text `[[id, value], …]`, from the JSON of each value. */
export function joinDefinitions(definitions: readonly (readonly [id: number, json: Uint8Array])[]): Uint8Array {
  if (definitions.length === 0) return NO_BYTES;
  const parts = definitions.flatMap(([id, json], index) => [Buffer.from(`${index === 0 ? '[' : '],'}[${id},`), json]);
  return Buffer.concat([...parts, END_OF_DEFINITIONS]);
}

export function isPlainContent({ definitionsJson, attachments, shared, digests }: Content): boolean {
  return definitionsJson.length + attachments.length + shared.length + digests.length === 0;
}

/** Throws `InvalidValue`. */
export function readFields(json: string, attachments?: Attachments): Fields {
  const fields = decodeJson(json, attachments);
  if (!isPlainObject(fields)) throw new InvalidValue('its content has the wrong shape');
  return fields;
}

/** Parses content. Its methods, and the constructor, throw `InvalidValue`. */
export class ContentReader implements Attachments {
  readonly repeats = new Repeats();
  /** By id, the values and attachments that the content brings along. */
  readonly defined = new Map<number, unknown>();
  /** Without those that are shared. */
  readonly fields: Fields;

  constructor(
    { json, definitionsJson, attachments, shared }: Content,
    /** Finds an attachment that the content names and doesn't bring. */
    private readonly findElsewhere: (id: number) => unknown,
  ) {
    checkPaths(shared);
    // Copied, as a view would keep the whole network buffer alive.
    for (const { id, data } of attachments) this.#define(id, new Uint8Array(data));
    if (definitionsJson.length > 0) this.#readDefinitions(definitionsJson);
    this.fields = readFields(json, this);
  }

  attach(): never {
    throw new Error('A reader attaches nothing.');
  }

  find(id: number): Uint8Array {
    const data = this.defined.get(id) ?? this.findElsewhere(id);
    if (!(data instanceof Uint8Array)) throw new InvalidValue('it names an attachment that is not one');
    this.repeats.count(data);
    return data;
  }

  #readDefinitions({ buffer, byteOffset, length }: Uint8Array): void {
    const definitions = decodeJson(Buffer.from(buffer, byteOffset, length).toString(), this);
    if (!Array.isArray(definitions)) throw new InvalidValue('it holds a bad definition');
    for (const definition of definitions) {
      if (!Array.isArray(definition) || definition.length !== 2) throw new InvalidValue('it holds a bad definition');
      this.#define(definition[0], definition[1]);
    }
  }

  #define(id: unknown, value: unknown): void {
    if (typeof id !== 'number' || !Number.isInteger(id) || id >= 0 || this.defined.has(id)) {
      throw new InvalidValue('it defines an id that is taken, or is not below zero');
    }
    this.defined.set(id, value);
  }
}
