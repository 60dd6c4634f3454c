import fc from 'fast-check';
import { Refusal } from 'hookbus/proto/bus';
import { expect, test } from 'vitest';
import { MAX_ENVELOPE_BYTES } from '../wire/envelopes.js';
import { refusal, TransferBudget, Transfers } from './transfers.js';

const RECEIVED = { $case: 'received', value: {} };
const piece = (call, offset, size) => ({ call, offset, size, data: Uint8Array.of(1) });

test('any bytes arrive and leave whole, in pieces of any size, and are then let go', () => {
  const roundTrip = fc.property(
    fc.uint8Array({ minLength: 1, maxLength: 200 }),
    fc.integer({ min: 1, max: 50 }),
    (bytes, length) => {
      const budget = new TransferBudget();
      const transfers = new Transfers(budget);
      const offsets = Array.from({ length: Math.ceil(bytes.length / length) }, (_, index) => index * length);
      const answers = offsets.map((offset) =>
        transfers.receive({ call: 1, offset, size: bytes.length, data: bytes.subarray(offset, offset + length) }),
      );
      expect(answers).toEqual([...offsets.slice(1).map(() => RECEIVED), Buffer.from(bytes)]);

      expect(transfers.park(1, bytes)).toEqual({ $case: 'parkedSize', value: bytes.length });
      const fetched = offsets.map((offset) => transfers.fetch({ call: 1, offset, length }).value);
      expect(Buffer.concat(fetched)).toEqual(Buffer.from(bytes));
      expect(budget.transfers.count).toBe(0);
    },
  );
  fc.assert(roundTrip, { seed: 5 });
});

test('a gap between pieces asks for the call again, and frees what had come', () => {
  const budget = new TransferBudget();
  const transfers = new Transfers(budget);
  transfers.receive(piece(1, 0, 3));
  expect(transfers.receive(piece(1, 2, 3))).toEqual(refusal(Refusal.REFUSAL_RESEND));
  expect(budget.transfers.count).toBe(0);
});

test('the leases of a replica share one budget, which a closed lease gives back', () => {
  const budget = new TransferBudget();
  const [greedy, other] = [new Transfers(budget), new Transfers(budget)];
  expect(other.receive(piece(1, 0, MAX_ENVELOPE_BYTES + 1))).toEqual(refusal(Refusal.REFUSAL_FULL));
  for (const call of [1, 2, 3, 4]) expect(greedy.receive(piece(call, 0, MAX_ENVELOPE_BYTES))).toEqual(RECEIVED);
  expect(other.receive(piece(1, 0, 2))).toEqual(refusal(Refusal.REFUSAL_FULL));
  greedy.dropAll();
  expect(other.receive(piece(1, 0, 2))).toEqual(RECEIVED);
});
