const THEME_KEY = 'hookbus.theme';

const { dataset } = document.documentElement;

/** The theme follows the system's until someone chooses one. */
export function restoreTheme(): void {
  dataset.theme = localStorage.getItem(THEME_KEY) ?? 'system';
}

function switchTheme(): void {
  const isDark =
    dataset.theme === 'system' ? matchMedia('(prefers-color-scheme: dark)').matches : dataset.theme === 'dark';
  localStorage.setItem(THEME_KEY, isDark ? 'light' : 'dark');
  restoreTheme();
}

export function ThemeButton() {
  return (
    <button type="button" aria-label="Switch the theme" title="Switch the theme" onClick={switchTheme}>
      <span className="half-moon" />
    </button>
  );
}
