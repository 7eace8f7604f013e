# Each event starts the task again, which all the watchers of the task or the definition hear of.
id: siren
initial: sounding
states:
  sounding:
    invoke: {src: Sound}
    on: {next: {target: sounding, reenter: true}}
