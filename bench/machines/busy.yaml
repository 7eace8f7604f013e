# Always has one task for a worker.
id: busy
initial: working
states:
  working:
    invoke: {src: Work, onDone: {target: working, reenter: true}}
