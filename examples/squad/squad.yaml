# A squad that knows how many of it are alive, and retreats once half of it has fallen.
id: squad
context: {size: 4, alive: 0}
entry:
  do: |
    for (let n = 1; n <= size; n++) spawn('soldier', `${self}-${n}`)
    alive = size
on:
  statehive.*: {do: alive = children().length}     # a soldier has fallen, or could not be spawned
initial: advancing
states:
  advancing:
    always: {if: alive <= size / 2, target: retreating}
  retreating:
    entry:
      do: children().forEach(soldier => send(soldier, 'retreat'))
    always: {if: alive == 0, target: lost}
  lost: {type: final, status: failed}
