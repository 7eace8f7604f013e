# A guard. The game writes `distance` at every frame, and answers Sees and Walk itself.
id: sentry
imports: [shared/poison.yaml]
context: {hp: 30, distance: 99}
on:
  hit: {do: hp -= 10}
stateTree:
  transitions:
    - {on: tick, if: hp <= 0, priority: high, target: failed}
  children:
    - name: fighting
      if: distance <= 1
      tasks: [{wait: 500ms}]
      transitions:
        - {on: tick, if: distance > 1, target: root}
        - {on: succeeded, actions: [strike], target: root}
    - name: chasing
      guard: Sees
      tasks: [{task: Walk, params: {toward: 1, seconds: 0.5}}]
    - name: patrolling
      tasks: [{task: Walk, params: {toward: 0, seconds: 1}}]
