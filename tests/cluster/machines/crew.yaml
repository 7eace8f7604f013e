# Spawns three hands, and notes what each reports.
id: crew
context: {done: [], refused: 0}
entry: {do: "for (let n = 0; n < 3; n++) spawn('hand', `${self}/${n}`)"}
on:
  statehive.child.done: {do: "done.push(`${event.data.id} ${event.data.output.attempt}`)"}
  statehive.spawn.failed: {do: refused += 1}
