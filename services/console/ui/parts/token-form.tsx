import { useState } from 'react';
import { setToken } from '../base/api.js';

export function TokenForm() {
  const [token, type] = useState('');
  return (
    <form
      className="stack"
      onSubmit={(event) => {
        event.preventDefault();
        setToken(token.trim());
      }}
    >
      <label>
        <span>Token</span>
        <input
          type="password"
          autoComplete="current-password"
          required
          pattern="\s*[!-~]+\s*"
          title="One word of ASCII"
          value={token}
          onChange={({ target }) => type(target.value)}
        />
      </label>
      <button type="submit" data-tone="accent">
        Sign in
      </button>
    </form>
  );
}
