import { Link, useLocation } from 'wouter';
import { useInbox } from '../approvals/use-inbox.js';
import { hasToken, setToken } from '../base/api.js';
import { useStatus } from '../base/status.js';
import { Badge } from '../parts/badge.js';
import { Text } from '../parts/text.js';
import { SCREENS } from './screens.js';
import { ThemeButton } from './theme-button.js';

export function TopBar() {
  const { user, rights, namespace } = useStatus();
  const [location] = useLocation();
  const waiting = useInbox().data?.questions.length ?? 0;
  return (
    <header className="top">
      <a className="button skip" href="#main">
        Skip to the content
      </a>
      <div>
        <span className="row brand">
          <img src="/icon.svg" alt="" width={24} height={24} />
          <span>hookbus</span>
          {namespace !== 'default' && <Badge>{namespace}</Badge>}
        </span>
        <nav aria-label="Screens">
          {SCREENS.filter(({ title, right }) => title && rights.includes(right)).map(({ path, title }) => (
            <Link key={path} href={path} aria-current={location.startsWith(path) ? 'page' : undefined}>
              {title}
              {path === '/approvals' && waiting > 0 && (
                <Badge tone="warn">
                  {waiting}
                  <span className="unseen"> waiting</span>
                </Badge>
              )}
            </Link>
          ))}
        </nav>
        <div className="row account">
          <span className="muted">
            <Text>{user}</Text>
          </span>
          <ThemeButton />
          {hasToken() && (
            <button type="button" onClick={() => setToken(undefined)}>
              Sign out
            </button>
          )}
        </div>
      </div>
    </header>
  );
}
