import { HTMLSelect } from '@jupyterlab/ui-components';
import * as React from 'react';

import type { Attempt } from './attempt';
import { Failure } from './notice';

interface FormProps {
  label: string;
  attempt: Attempt;
  submit: () => Promise<unknown>;
  children: React.ReactNode;
}

export function Form({ label, attempt, submit, children }: FormProps): React.ReactElement {
  const onSubmit = (event: React.FormEvent) => {
    event.preventDefault();
    attempt.run(submit);
  };
  return (
    <form className="ds-Stack" aria-label={label} onSubmit={onSubmit}>
      {children}
      <Failure text={attempt.failure} />
    </form>
  );
}

interface FieldProps {
  label: string;
  value: string;
  onChange: (value: string) => void;
}

interface TextProps extends FieldProps {
  placeholder?: string;
  required?: boolean;
  autoFocus?: boolean;
  secret?: boolean;
  rows?: number;
}

export function TextField({ label, onChange, secret = false, rows, ...rest }: TextProps): React.ReactElement {
  const id = React.useId();
  const shared = {
    ...rest,
    id,
    className: 'ds-Input',
    onChange: (event: React.ChangeEvent<HTMLInputElement | HTMLTextAreaElement>) => onChange(event.target.value)
  };
  return (
    <div className="ds-Field">
      <label htmlFor={id}>{label}</label>
      {rows ? (
        <textarea rows={rows} {...shared} />
      ) : (
        // With any other value a browser may fill in the password of the Jupyter server.
        <input type={secret ? 'password' : 'text'} autoComplete={secret ? 'new-password' : 'off'} {...shared} />
      )}
    </div>
  );
}

interface SelectProps extends FieldProps {
  options: { value: string; label: string }[];
}

export function SelectField({ label, value, options, onChange }: SelectProps): React.ReactElement {
  const id = React.useId();
  return (
    <div className="ds-Field">
      <label htmlFor={id}>{label}</label>
      <HTMLSelect id={id} value={value} options={options} onChange={event => onChange(event.target.value)} />
    </div>
  );
}
