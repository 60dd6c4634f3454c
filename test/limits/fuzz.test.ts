import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import { decodeJson, encodeJson, InvalidValue } from 'hookbus/internal/values';
import { Content, HookDescriptor, Manifest, Request } from 'hookbus/proto/bus';
import { expect, test } from 'vitest';
import { download } from '../../libs/bus/src/client/pieces.js';
import { ReplyBase } from '../../libs/bus/src/wire/changes.js';
import { decodeReply, encodeReply, encodeRequest, tryDecode } from '../../libs/bus/src/wire/envelopes.js';
import { HeldValues } from '../../libs/bus/src/wire/held-values.js';
import { encodeManifest, readManifest } from '../../libs/bus/src/wire/manifest.js';
import { SentValues } from '../../libs/bus/src/wire/sent-values.js';
import { splitFields } from '../../libs/bus/src/wire/shared-fields.js';
import { ValueNames } from '../../libs/bus/src/wire/value-names.js';
import { TransferBudget, Transfers } from '../../libs/bus/src/worker/transfers.js';
import { anyValue } from '../behaviours/random/values.js';
import { complete, encoded } from './support/encode.js';

/** The unit tests show that good input survives. These feed each reader what no honest peer writes. */

const REFUSED = Symbol('refused');

/** Any other error than `InvalidValue` fails the property. */
function attempt(read) {
  try {
    return read();
  } catch (error) {
    if (error instanceof InvalidValue) return REFUSED;
    throw error;
  }
}

/** `holds` returns whether the input was accepted. A run that never or always is has tried too little. */
function fuzz(arbitrary, holds) {
  const verdicts = new Set();
  fc.assert(
    fc.property(arbitrary, (input) => void verdicts.add(holds(input))),
    { seed: 8, numRuns: 400 },
  );
  expect(verdicts).toEqual(new Set([true, false]));
}

const edits = fc.array(fc.record({ at: fc.nat(), cut: fc.nat(2), put: fc.uint8Array({ maxLength: 2 }) }), {
  maxLength: 2,
});

function damaged(bytes, changes) {
  const list = [...bytes];
  for (const { at, cut, put } of changes) list.splice(at % (list.length + 1), cut, ...put);
  return Uint8Array.from(list);
}

test('JSON with stray tags is refused, or read as a value that can be sent on', () => {
  const key = fc.constantFrom('$bytes', '$zero', '$attachment', '$$bytes', '$', '__proto__', 'a');
  const { tagged } = fc.letrec((tie) => ({
    tagged: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom('-', 'AQID', 'AQ=', '!', '', 0, null),
      fc.array(tie('tagged'), { maxLength: 2 }),
      fc.dictionary(key, tie('tagged'), { maxKeys: 2 }),
    ),
  }));
  fuzz(fc.tuple(tagged, edits), ([value, changes]) => {
    const text = Buffer.from(damaged(Buffer.from(JSON.stringify(value)), changes.slice(1))).toString();
    const read = attempt(() => decodeJson(text));
    if (read === REFUSED) return false;
    expect(isDeepStrictEqual(decodeJson(encodeJson(read)), read)).toBe(true);
    return true;
  });
});

test('long text is judged by its nesting alone, whatever brackets and escapes its strings hold', () => {
  const awkward = fc.string({ unit: fc.constantFrom('[', '{', ']', '"', '\\'), maxLength: 4 });
  const padding = ' '.repeat(256 * 1024);
  for (const [text, depth] of fc.sample(fc.tuple(awkward, fc.integer({ min: 120, max: 136 })), {
    seed: 8,
    numRuns: 40,
  })) {
    const inner = `${JSON.stringify(text)},${JSON.stringify('['.repeat(200))}`;
    const json = `${'['.repeat(depth)}${inner}${']'.repeat(depth)}`;
    expect(attempt(() => decodeJson(json + padding))).toEqual(attempt(() => decodeJson(json)));
  }
});

test('damaged content is refused or read, and leaves what the lease already held as it was', () => {
  fuzz(fc.tuple(anyValue, edits), ([value, changes]) => {
    const [sent, names, held] = [new SentValues(), new ValueNames(), new HeldValues()];
    const encode = (fields) => sent.encode(splitFields(fields), names);
    const first = { content: [{ text: 'first' }] };
    held.read(encode({ message: first }));
    const again = encode({ message: first });
    const fields = { messages: [first, { value, bytes: Uint8Array.of(1) }], result: { message: first }, notes: value };
    const content = tryDecode(Content, damaged(Content.encode(encode(fields)).finish(), changes));

    if (content) attempt(() => new ReplyBase(fields).decode(content));
    const read = content ? attempt(() => held.read(content)) : REFUSED;
    expect(held.read(again)).toEqual({ message: first });
    return read !== REFUSED;
  });
});

test('a damaged envelope is nothing, or one that can be written again', () => {
  const piece = fc.record({ call: fc.nat(), offset: fc.nat(), size: fc.nat(), data: fc.uint8Array() });
  fuzz(fc.tuple(piece, edits), ([value, changes]) => {
    const request = tryDecode(Request, damaged(encodeRequest('lease', { $case: 'piece', value }), changes));
    expect(request && tryDecode(Request, encodeRequest(request.lease, request.kind))).toEqual(request);
    const reply = decodeReply(damaged(encodeReply({ $case: 'piece', value: value.data }), changes));
    expect(reply && decodeReply(encodeReply(reply))).toEqual(reply);
    return request !== undefined;
  });
});

test('pieces in any order make only a request whose every byte was sent, and leak no budget', () => {
  const piece = fc.record({ call: fc.nat(1), offset: fc.nat(2), size: fc.nat(3), length: fc.nat(2) });
  fuzz(fc.array(piece, { maxLength: 12 }), (pieces) => {
    const budget = new TransferBudget();
    const transfers = new Transfers(budget);
    let completed = false;
    for (const { call, offset, size, length } of pieces) {
      const byteAt = (index) => 100 * call + index + 1;
      const data = Uint8Array.from({ length }, (_, index) => byteAt(offset + index));
      const whole = transfers.receive({ call, offset, size, data });
      if (!(whole instanceof Uint8Array)) continue;
      expect([...whole]).toEqual([...whole.keys()].map(byteAt));
      completed = true;
    }
    transfers.dropAll();
    expect(budget.transfers.count).toBe(0);
    return completed;
  });
});

test('a fetched reply counts only if it has the size that was announced', async () => {
  const reply = { $case: 'interruptJson', value: '{"name":"approve"}' };
  const bytes = encodeReply(reply);
  const lengths = fc.sample(fc.array(fc.constantFrom(8, 8, 8, 0, 7, 9), { minLength: 3, maxLength: 3 }), { seed: 8 });
  for (const sizes of [[8, 8, 8], ...lengths]) {
    let sent = 0;
    const send = async (request) => {
      const { offset } = Request.decode(request).kind.value;
      const value = bytes.subarray(offset, offset + sizes[offset / 8]);
      sent += value.length;
      return { $case: 'piece', value };
    };
    const answer = await download({ exchange: { call: 1, send }, lease: 'lease', pieceBytes: 8 }, bytes.length);
    expect(answer !== undefined).toBe(sent === bytes.length);
  }
});

test('a manifest with odd settings is refused, or speaks only for its own address', () => {
  const mostly = (usual, ...odd) => fc.constantFrom(...Array(12).fill(usual), ...odd);
  const hook = fc.record({
    name: mostly('a', 'b', '', 'a.b', '>', 'x'.repeat(65)),
    kind: mostly('guard', 'observer', '', 'constructor'),
    event: mostly('BeforeToolCall', 'AfterInvocation', '__proto__', 'toString'),
    priority: mostly(0, Number.NaN, Infinity),
    timeoutMs: mostly(5000, 0, -1, Number.NaN, 1e12),
    tools: mostly([], [''], ['x'.repeat(257)]),
  });
  const address = fc.constantFrom('policy', 'policy.candidate');
  fuzz(fc.tuple(address, mostly(1, 0, 2), fc.array(hook, { maxLength: 2 })), ([at, format, hooks]) => {
    const read = attempt(() =>
      readManifest(at, encoded(Manifest, { format, hooks: hooks.map((own) => complete(HookDescriptor, own)) })),
    );
    if (read === REFUSED) return false;
    for (const { service, shadow, name, timeoutMs, priority } of read.specs) {
      expect({ format, service, shadow }).toEqual({ format: 1, service: 'policy', shadow: at !== 'policy' });
      expect(/^[ab]$/.test(name) && timeoutMs === 5000 && priority === 0).toBe(true);
    }
    expect(readManifest(at, encodeManifest(read.version, read.specs)).specs).toEqual(read.specs);
    return true;
  });
});
