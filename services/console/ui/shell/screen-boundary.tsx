import type { ReactNode } from 'react';
import { ErrorBoundary, type FallbackProps } from 'react-error-boundary';
import { useLocation } from 'wouter';
import { Screen } from '../parts/screen.js';
import { Notice } from '../parts/states.js';
import { Text } from '../parts/text.js';

/** Without it, one screen that can't be drawn would blank the whole page, tabs included. */
export function ScreenBoundary({ children }: { children: ReactNode }) {
  const [path] = useLocation();
  return (
    <ErrorBoundary FallbackComponent={Undrawable} resetKeys={[path]}>
      {children}
    </ErrorBoundary>
  );
}

function Undrawable({ error }: FallbackProps) {
  return (
    <Screen title="This screen can't be drawn" about="The other screens still work.">
      <Notice tone="bad">
        Reload the page, as the console may have been upgraded since you opened it. <Text>{String(error)}</Text>
      </Notice>
    </Screen>
  );
}
