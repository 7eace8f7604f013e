# One direction's light. It obeys only its controller, and tells it when the road is clear.
id: crossing-light
context: {controller: crossing}
guards: {fromController: event.sender == controller}
initial: red
states:
  red:
    on:
      go: {guard: fromController, target: green}
      stop: {guard: fromController, do: "send(controller, 'cleared')"}
  green:
    on:
      stop: {guard: fromController, target: yellow}
  yellow:
    after:
      3s: {target: red, do: "send(controller, 'cleared')"}
