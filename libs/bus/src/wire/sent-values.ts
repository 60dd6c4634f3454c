import { encodeJson } from 'hookbus/internal/values';
import type { Attachment, Content, SharedField } from 'hookbus/proto/bus';
import { attaching, joinDefinitions } from './content.js';
import { runsOver } from './runs.js';
import type { SplitFields } from './shared-fields.js';
import { unguessableToken } from './subjects.js';
import type { ValueNames } from './value-names.js';

/** A shorter list is cheap to spell out. It would also displace the conversation, as a prompt is in `messages` too. */
const MIN_NAMED_LENGTH = 6;
/** For what is in no named list, such as system prompts and attachments. */
const SPARE_DIGESTS = 256;

const NO_LIST = { name: '', digests: [] };

/** No name is ever given to two lists, by any process. */
const listPrefix = unguessableToken();
let listCount = 0;

/**
 * What an agent believes that one replica holds of one conversation, and the calls' content that follows from it. A
 * digest or a list's name never means two things, so a wrong belief can only cause a miss.
 */
export class SentValues {
  /** Changes whenever the replica corrects the belief. */
  revision = 0;

  #held = new Set<string>();
  readonly #lists = new Map<string, { name: string; digests: readonly string[] }>();

  /** Whether nothing has been sent or heard yet. */
  get isBlank(): boolean {
    return this.revision === 0 && this.#held.size === 0;
  }

  correct(held: readonly string[]): void {
    this.revision++;
    this.#held = new Set(held);
    this.#lists.clear();
  }

  encode({ whole, lists }: SplitFields, names: ValueNames): Content {
    const digests: string[] = [];
    const ids = new Map<string, number>();
    const definitions: [number, Uint8Array][] = [];
    const attachments: Attachment[] = [];

    const idOf = (digest: string, value: unknown): number => {
      let id = ids.get(digest);
      if (id !== undefined) return id;
      id = -digests.push(digest);
      ids.set(digest, id);
      if (this.#held.has(digest)) return id;
      this.#held.add(digest);
      if (digest[0] === '~') attachments.push({ id, data: value as Uint8Array });
      else definitions.push([id, names.jsonOf(value, outside)]);
      return id;
    };
    const outside = attaching((bytes) => idOf(names.digestOfBytes(bytes), bytes));

    const shared: SharedField[] = [];
    for (const [path, values] of lists) {
      const list = names.digestsOf(path, values);
      shared.push(this.#describe(path, list, (index) => idOf(list[index] as string, values[index])));
    }
    const json = encodeJson(whole, outside);
    this.#trim();
    return { json, definitionsJson: joinDefinitions(definitions), attachments, shared, digests };
  }

  #describe(path: string, digests: readonly string[], idAt: (index: number) => number): SharedField {
    if (digests.length < MIN_NAMED_LENGTH) return { path, runs: runsOver([], digests, idAt), base: '', name: '' };
    const base = this.#lists.get(path) ?? NO_LIST;
    if (base.digests === digests) return { path, runs: [0, digests.length], base: base.name, name: base.name };
    const name = `${listPrefix}${(listCount++).toString(36)}`;
    this.#lists.set(path, { name, digests });
    return { path, runs: runsOver(base.digests, digests, idAt, this.#held), base: base.name, name };
  }

  /** The replica, too, drops what a long conversation has left behind. */
  #trim(): void {
    let listed = 0;
    for (const { digests } of this.#lists.values()) listed += digests.length;
    if (this.#held.size <= 3 * listed + SPARE_DIGESTS) return;
    this.#held = new Set([...this.#lists.values()].flatMap(({ digests }) => digests));
  }
}
