import { QueryClientProvider } from '@tanstack/react-query';
import { createRoot } from 'react-dom/client';
import { queries } from './base/api.js';
import { App } from './shell/app.js';
import { restoreTheme } from './shell/theme-button.js';

restoreTheme();
createRoot(document.getElementById('root') as HTMLElement).render(
  <QueryClientProvider client={queries}>
    <App />
  </QueryClientProvider>,
);
