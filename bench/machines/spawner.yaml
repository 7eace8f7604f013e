# Spawns 100 sleepers, as soon as it is created.
id: spawner
entry: {do: "for (let n = 0; n < 100; n++) spawn('child', `${self}/${n}`)"}
