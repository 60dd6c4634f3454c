import { connectHistoryWriter, planErasure } from 'hookbus/bus';
import { DecisionLog } from 'hookbus/guards';
import { act } from '../bus/support/agents.js';
import { record, runsIn } from '../history/support.js';
import { skipOnOldNats } from '../support/old-nats.js';
import { PLAN, test } from './support/site.js';

skipOnOldNats();

test("the log's team keeps the history, the operator reads and erases it, and no other team adds to it", async ({
  site,
  expect,
}) => {
  await site.start({
    plan: { ...PLAN, teams: [...PLAN.teams, { name: 'records', services: ['decision-log'], storageMiB: 256 }] },
  });
  const [bus, operator] = await Promise.all([site.bus(), site.operator()]);
  const log = site.until(new DecisionLog({ attributes: ['tenant'], nats: await site.as('team-records') }));
  await site.serve('team-records', log);
  const stranger = site.until(await connectHistoryWriter(await site.as('team-red')));
  await stranger.append(record('forged'));

  await act(bus, { tenant: 'acme' });
  expect(await runsIn(operator.history, 1)).toMatchObject([{ attributes: { tenant: 'acme' } }]);
  expect(await operator.history.usage({ by: { attribute: 'tenant' } })).toMatchObject([{ group: 'acme', runs: 1 }]);

  const { sessions } = await site.bus(await site.as('operator'));
  const plan = await planErasure({ tenant: 'acme' }, { sessions, operator });
  expect(await plan.carryOut()).toMatchObject({ runs: 1 });
  await runsIn(operator.history, 0);
});
