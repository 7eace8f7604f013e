# Bindings for the trees that Nav2 ships; see docs/porting-trees.md. Pass this file with --with.
# A leaf that is not named here is a task for a worker.
nodes:
  # Clients set a variable of each name to true or false. `statehive validate` lists those in use.
  AreErrorCodesPresent: condition
  ArePosesNear: condition
  DistanceTraveled: condition
  GlobalUpdatedGoal: condition
  GoalReached: condition
  GoalUpdated: condition
  InitialPoseReceived: condition
  IsBatteryCharging: condition
  IsBatteryLow: condition
  IsGoalNearby: condition
  IsPathValid: condition
  IsPoseOccupied: condition
  IsStopped: condition
  IsStuck: condition
  IsWithinPathTrackingBounds: condition
  PathExpiringTimer: condition
  TimeExpired: condition
  TransformAvailable: condition
  WouldAControllerRecoveryHelp: condition
  WouldAPlannerRecoveryHelp: condition
  WouldARouteRecoveryHelp: condition
  WouldASmootherRecoveryHelp: condition
