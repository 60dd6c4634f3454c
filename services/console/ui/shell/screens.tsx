import { Link, Redirect, Route, Switch } from 'wouter';
import { ApprovalsScreen } from '../approvals/approvals-screen.js';
import { useStatus } from '../base/status.js';
import { ChainsScreen } from '../chains/chains-screen.js';
import { ChangesScreen } from '../changes/changes-screen.js';
import { ObserversScreen } from '../observers/observers-screen.js';
import { Screen } from '../parts/screen.js';
import { Empty } from '../parts/states.js';
import { RunScreen } from '../runs/run-screen.js';
import { RunsScreen } from '../runs/runs-screen.js';
import { UsageScreen } from '../usage/usage-screen.js';

/** Those with a title have a tab. */
export const SCREENS = [
  { path: '/chains', title: 'Chains', right: 'view', component: ChainsScreen },
  { path: '/runs', title: 'Runs', right: 'view', component: RunsScreen },
  { path: '/runs/:invocationId', title: undefined, right: 'view', component: RunScreen },
  { path: '/approvals', title: 'Approvals', right: 'approve', component: ApprovalsScreen },
  { path: '/usage', title: 'Usage', right: 'view', component: UsageScreen },
  { path: '/changes', title: 'Changes', right: 'view', component: ChangesScreen },
  { path: '/observers', title: 'Observers', right: 'view', component: ObserversScreen },
] as const;

export function Screens() {
  const { rights } = useStatus();
  const home = SCREENS.find(({ right }) => rights.includes(right)) ?? SCREENS[0];
  return (
    <Switch>
      <Route path="/">
        <Redirect to={home.path} replace />
      </Route>
      {SCREENS.map(({ path, right, component: Component }) => (
        <Route key={path} path={path}>
          {rights.includes(right) ? <Component /> : <NoRight option={right === 'view' ? '--viewer' : '--approver'} />}
        </Route>
      ))}
      <Route>
        <Screen title="Not found" about="The console has no screen at this address.">
          <Link href="/">Go to the first screen</Link>
        </Screen>
      </Route>
    </Switch>
  );
}

function NoRight({ option }: { option: string }) {
  return (
    <Screen title="No access" about="Viewing, operating and approving are separate rights.">
      <Empty title="You lack the right to see this screen">
        <p>
          Ask whoever runs the console to list you in <code>{option}</code>.
        </p>
      </Empty>
    </Screen>
  );
}
