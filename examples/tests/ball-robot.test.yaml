definition: ../ball-robot/robot.yaml
setup:
  - tick: 1
  - {complete: FindBall, output: {x: 1, y: 2}}
  - {tick: 1, expect: {tasks: [{ApproachBall: {ball: {x: 1, y: 2}}}]}}
  - complete: ApproachBall
  - tick: 1
  - complete: GraspBall
  - {tick: 1, expect: {state: ApproachBasket}}
scenarios:
  it puts the ball in the basket:
    - complete: ApproachBasket
    - tick: 1
    - complete: PlaceBall
    - {tick: 1, expect: {status: succeeded}}

  it goes back for the ball when that is taken away:
    - send: ball-taken
    - {tick: 1, expect: {exited: [ApproachBasket], entered: [FindBall]}}
    - {complete: FindBall, output: {x: 3, y: 4}}
    - tick: 1
    - complete: ApproachBall
    - tick: 1
    - complete: GraspBall
    - tick: 1
    - complete: ApproachBasket
    - tick: 1
    - complete: PlaceBall
    - {tick: 1, expect: {status: succeeded}}
