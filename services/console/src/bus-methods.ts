import { SetupError } from 'hookbus';
import type { Logger, Operator } from 'hookbus/bus';
import { messageOf } from 'hookbus/internal/lifecycle';
import { toListing } from 'hookbus/internal/operator';
import { Refusal } from 'hookbus/internal/serving';
import { z } from 'zod';
import type { BusWatch } from './bus-watch.js';
import { type Methods, method, nothing, shortText } from './method.js';
import { toRunLine } from './run-line.js';
import type { Visitor } from './visitor.js';

/** Latencies and a candidate's verdicts come from this many of the newest runs. */
const SAMPLED_RUNS = 500;
const RUNS_PER_PAGE = 50;

const queueName = z.strictObject({ service: shortText, observer: shortText });
const order = z.strictObject({
  mode: z.enum(['enabled', 'shadowed', 'disabled']),
  service: shortText,
  hook: shortText.optional(),
});
const promotion = z.strictObject({ service: shortText, release: shortText, replaces: shortText.nullable() });
/** The history checks its own queries. */
const query = z.looseObject({});

/** What the console reads from the bus and does to it, through the library that the commands use. */
export function busMethods(
  operator: Operator,
  watch: BusWatch,
  logger: Logger | undefined,
): Omit<Methods, 'status' | 'inbox' | 'answer'> {
  async function onBus<Result>(work: () => Promise<Result>, onFailure?: () => string): Promise<Result> {
    // Otherwise an order could wait in the client's buffer, and take effect long after its giver was told that it failed.
    if (!watch.isUp) throw new Refusal('unreachable', 'NATS does not answer. The console goes on trying.');
    try {
      return await work();
    } catch (error) {
      if (error instanceof SetupError) throw new Refusal('invalid_input', error.message);
      const advice = onFailure?.() ?? "Check NATS and the console's permissions.";
      throw new Refusal('unreachable', `The bus failed: ${messageOf(error)}. ${advice}`);
    }
  }

  const reading = <Request, Result>(schema: z.ZodType<Request>, read: (request: Request) => Promise<Result>) =>
    method('view', schema, (request) => onBus(() => read(request)));

  const changing = <Request, Result>(
    done: string,
    schema: z.ZodType<Request>,
    change: (request: Request, by: Visitor['name']) => Promise<Result>,
  ) =>
    method('operate', schema, async (request, { name: by }) => {
      const result = await onBus(
        () => change(request, by),
        () => {
          // NATS may have stored it and not said so in time.
          logger?.warn({ ...request, by }, `may have ${done}`);
          return "The change may still take effect. Check NATS and the console's permissions, and then look again.";
        },
      );
      logger?.info({ ...request, by }, done);
      return result;
    });

  const { history } = operator;
  return {
    chains: reading(nothing, async () => toListing(await operator.services())),
    hooks: reading(nothing, () => history.hooks({ runs: SAMPLED_RUNS })),
    changes: reading(nothing, () => operator.log()),
    history: reading(nothing, async () => (await history.status()) ?? null),
    runs: reading(query, async (filter) => {
      const page = await history.search({ ...filter, pageSize: RUNS_PER_PAGE });
      return { ...page, runs: page.runs.map(toRunLine) };
    }),
    run: reading(
      z.strictObject({ invocationId: z.string() }),
      async ({ invocationId }) => (await history.get(invocationId)) ?? null,
    ),
    usage: reading(query, (asked) => history.usage(asked)),
    queues: reading(nothing, () => operator.queues()),
    setAside: reading(queueName, ({ service, observer }) => operator.setAside(service, observer)),

    order: changing('ordered', order, ({ mode, ...target }, by) =>
      operator.order(mode, { ...target, by }).then(() => null),
    ),
    promote: changing('promoted', promotion, ({ service, ...asked }, by) =>
      operator.promote(service, { ...asked, by }),
    ),
    requeue: changing('requeued', queueName, ({ service, observer }) => operator.requeue(service, observer)),
  };
}
