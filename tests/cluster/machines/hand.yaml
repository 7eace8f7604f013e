# Has one task, whose first attempt the workers fail.
id: hand
context: {attempt: 0}
initial: working
states:
  working:
    invoke:
      src: Work
      retry: {attempts: 2, delay: 50ms}
      onDone: {target: done, do: attempt += event.data.attempt}
  done: {type: final}
