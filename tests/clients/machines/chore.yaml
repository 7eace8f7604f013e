# Waits for one remote task. `how` tells the drivers' handler how to behave.
id: chore
context: {how: square, n: 3, result: null}
initial: working
states:
  working:
    invoke:
      src: Chore
      input: {how: {expr: how}, n: {expr: n}}
      output: result
      onDone: done
      onError: {target: failed, do: result = event.data}
    on: {abandon: abandoned}
  done: {}
  failed: {}
  abandoned: {}
