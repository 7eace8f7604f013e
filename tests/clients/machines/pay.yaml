# Tries a charge up to five times, and keeps the last error.
id: pay
context: {why: null}
initial: open
states:
  open: {on: {pay: charging}}
  charging:
    invoke:
      src: Charge
      retry: {attempts: 5}
      onError: {target: declined, do: why = event.data.error}
  declined: {type: final}
