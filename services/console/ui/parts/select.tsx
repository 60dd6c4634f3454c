import type { ComponentProps } from 'react';

interface SelectProps extends ComponentProps<'select'> {
  label: string;
  choices: readonly { readonly value: string; readonly label: string }[];
}

export function Select({ label, choices, ...select }: SelectProps) {
  return (
    <label>
      <span>{label}</span>
      <select {...select}>
        {choices.map(({ value, label }) => (
          <option key={value} value={value}>
            {label}
          </option>
        ))}
      </select>
    </label>
  );
}
