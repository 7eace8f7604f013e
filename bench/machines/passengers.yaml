# Uses the elevator door that has its number, at random times, about every three minutes.
id: passengers
context: {door: ''}
entry: {do: "door = 'door' + self.slice(6)"}
initial: away
delays:
  pause: random() * 341000
  motor: 2000 + random() * 500
states:
  away: {after: {pause: {target: waiting, do: "send(door, 'open')"}}}
  waiting: {after: {motor: {target: boarding, do: "send(door, 'fully-open')"}}}
  boarding: {after: {5s: leaving}}
  leaving: {after: {motor: {target: away, do: "send(door, 'fully-closed')"}}}
