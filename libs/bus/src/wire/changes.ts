import { encodeJson, type Fields, InvalidValue, isPlainJson } from 'hookbus/internal/values';
import type { Attachment, Content, SharedField } from 'hookbus/proto/bus';
import { attaching, ContentReader, isPlainContent, joinDefinitions, plainContent, readFields } from './content.js';
import { digestOfBytes } from './digests.js';
import { attachmentDigests } from './held-values.js';
import { fromRuns, runsOver } from './runs.js';
import { attachmentsIn, placeList, splitFields } from './shared-fields.js';

/**
 * What a hook changed, as the content of a reply. It refers only to what the agent is sure to have: the call that it
 * answers, and the earlier reply that the call names. So a reply is never missed, and needs no digests but the agent's.
 */

export class ReplyBase {
  /** Once a reply with shared fields has been encoded or decoded: its shared values that were not in the call. */
  written: readonly unknown[] | undefined;

  constructor(
    private readonly call: Readonly<Fields>,
    /** What the earlier reply wrote. */
    private readonly earlier: readonly unknown[] = [],
    private readonly nameBytes = digestOfBytes,
  ) {}

  encode(changes: Readonly<Fields>): Content {
    const { whole, lists } = splitFields(changes);
    if (lists.size === 0 && isPlainJson(whole)) return plainContent(whole);
    const called = splitFields(this.call).lists;
    const ids = new Map<unknown, number>();
    const digests: (string | undefined)[] = [];
    const definitions: [number, Uint8Array][] = [];
    const attachments: Attachment[] = [];
    let inCall: Set<Uint8Array> | undefined;

    const idOf = (value: unknown, define: (id: number) => void): number => {
      let id = ids.get(value);
      if (id !== undefined) return id;
      id = -ids.size - 1;
      ids.set(value, id);
      define(id);
      return id;
    };
    const outside = attaching((data) =>
      idOf(data, (id) => {
        inCall ??= attachmentsIn(this.call);
        const digest = inCall.has(data) && attachmentDigests.get(data);
        if (digest) digests[-id - 1] = digest;
        else attachments.push({ id, data });
      }),
    );
    const define = (value: unknown) =>
      idOf(value, (id) => definitions.push([id, Buffer.from(encodeJson(value, outside))]));

    const shared: SharedField[] = [];
    const written = new Set<unknown>();
    for (const [path, values] of lists) {
      const given = called.get(path) ?? [];
      const runs = runsOver(given.concat(this.earlier), values, (index) => define(values[index]));
      shared.push({ path, runs, base: '', name: '' });
      addWritten(written, { runs, values, givenLength: given.length });
    }
    if (shared.length > 0) this.written = [...written];
    const json = encodeJson(whole, outside);
    const definitionsJson = joinDefinitions(definitions);
    return { json, definitionsJson, attachments, shared, digests: Array.from(digests, (digest = '') => digest) };
  }

  /** Throws `InvalidValue`. */
  decode(content: Content): Fields {
    if (isPlainContent(content)) return readFields(content.json);
    let inCall: Map<string | undefined, Uint8Array> | undefined;
    const { fields, defined, repeats } = new ContentReader(content, (id) => {
      inCall ??= new Map([...attachmentsIn(this.call)].map((bytes) => [this.nameBytes(bytes), bytes]));
      return inCall.get(content.digests[-id - 1]);
    });

    const called = splitFields(this.call).lists;
    const written = new Set<unknown>();
    for (const { path, runs } of content.shared) {
      const given = called.get(path) ?? [];
      const values = fromRuns(runs, (number) => {
        const value = number < 0 ? defined.get(number) : (given[number] ?? this.earlier[number - given.length]);
        if (value === undefined) throw new InvalidValue('it names a value that was never defined');
        return value;
      });
      repeats.countIn(values, runs);
      placeList(fields, path, values);
      addWritten(written, { runs, values, givenLength: given.length });
    }
    if (content.shared.length > 0) this.written = [...written];
    return fields;
  }
}

function addWritten(
  written: Set<unknown>,
  { runs, values, givenLength }: { runs: readonly number[]; values: readonly unknown[]; givenLength: number },
): void {
  let index = 0;
  fromRuns(runs, (number) => {
    if (number < 0 || number >= givenLength) written.add(values[index]);
    index++;
  });
}
