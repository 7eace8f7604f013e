# Uses the elevator door that has its number, at random times, about every three minutes.
id: passengers
context: {door: '', grain: 0.001}  # Its times are multiples of this many milliseconds.
entry: {do: "door = 'door' + self.slice(6)"}
initial: away
delays:
  pause: Math.ceil(random() * 341000 / grain) * grain
  motor: Math.ceil((1500 + random() * 1000) / grain) * grain
states:
  away: {after: {pause: {target: waiting, do: "send(door, 'open')"}}}
  waiting: {after: {motor: {target: boarding, do: "send(door, 'fully-open')"}}}
  boarding: {after: {5s: leaving}}
  leaving: {after: {motor: {target: away, do: "send(door, 'fully-closed')"}}}
