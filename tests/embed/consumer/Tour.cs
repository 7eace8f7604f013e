// Goes through the C# wrapper as a game would, and exits with 1 at the first surprise.
using System;
using System.Linq;
using Statehive;

static class Tour {
  const string Guard = @"
context: {hp: 100, distance: 99, mood: ''}
tagRules: {Poison: {duration: 1s}}
systems: [{with: [Poison], do: hp -= 10 * dt}]
on: {hit: {if: hp > 0, do: hp -= event.data.damage}}
stateTree:
  evaluators: [{name: light, evaluator: Light}]
  children:
    - name: wächter
      transitions: [{on: tick, guard: {type: Sees, params: {range: {expr: distance}}}, target: turn}]
    - name: turn
      tasks: [{task: Turn}]
      transitions: [{on: succeeded, target: fight}]
    - name: fight
      tasks: [{task: Attack, input: {light: {expr: light}}}]
      transitions: [{on: succeeded, target: wächter}]";

  static bool broken;
  static readonly Node[] Nodes = {
    Node.Condition("Sees", (ref Call call) => {
      if (broken) throw new DivideByZeroException();
      return call.User == 7 && call.Param(0) < 10;
    }, "range"),
    Node.Evaluator("Light", (ref Call call) => 0.5),
    Node.Task("Turn", (ref Call call) => {
      call.Memory += call.Dt;
      return call.Memory > 0.15 ? TaskResult.Succeeded : TaskResult.Running;
    })
  };

  static void Expect<T>(T actual, T expected) {
    if (Equals(actual, expected)) return;
    Console.Error.WriteLine($"expected {expected}, got {actual}\n{Environment.StackTrace}");
    Environment.Exit(1);
  }
  static T Thrown<T>(Action action) where T : Exception {
    try {
      action();
    } catch (T exception) {
      return exception;
    }
    Expect("no exception", typeof(T).Name);
    return null;
  }
  static string Show(World world) =>
      string.Join("; ", world.Outputs.Select(o => $"{o.Kind} {world.Text(o.Name)} {o.Text}".Trim()));

  static byte[] Play(World world) {
    Name guard = world.Load("guard.yaml", Guard);
    Expect(world.Warnings, "");
    Instance[] guards = { world.Create(guard, "a", user: 7), world.Create(guard, "b", seed: 3) };
    var distances = new float[] { 50, 5 };
    Input[] inputs = {
      new Input(world.Intern("distance"), guards, distances),
      new Input(world.Intern("mood"), guards, new[] { world.Intern("wary"), world.Intern("calm") })
    };
    world.Frame(World.OneTick, inputs);
    Expect(Show(world), "Created guard a; Entered wächter; Created guard b; Entered wächter");
    Output old = world.Outputs[0];
    distances[0] = 5;
    Output attack = world.Frame(300000, inputs).Last();
    Expect(Show(world), "Exited wächter; Entered turn; Exited turn; Entered fight; " +
                        "TaskStarted Attack {\"light\":0.5}");
    Expect(attack.User, 7);
    Thrown<InvalidOperationException>(() => old.Text.Trim());
    world.Complete(attack.Instance, attack.Task, TaskResult.Succeeded);
    Expect(world.Send(guards[0], world.Intern("hit"), "{\"damage\": 20}"), Code.Ok);
    Expect(world.Send(guards[0], world.Intern("wave")), Code.Unhandled);
    world.Set(guards[0], "{\"distance\": 50}");

    var poisoned = new Filter { WithTags = new[] { world.Intern("Poison") } };
    var found = new Instance[2];
    world.AddTag(poisoned.WithTags[0], guards);
    world.RemoveTag(poisoned.WithTags[0], guards, count: 1);
    Expect(world.Select(poisoned, found), 1);
    Expect(found[0], guards[1]);
    world.Frame(500000);
    var hp = new double[2];
    world.Get(world.Intern("hp"), guards, hp);
    Expect($"{hp[0]} {hp[1]}", "80 95");
    Expect(world.Describe(guards[0]).Contains("\"mood\":\"wary\""), true);

    world.Frame(World.OneTick, inputs);
    long garbage = GC.GetAllocatedBytesForCurrentThread();
    for (int frame = 0; frame < 100; ++frame) {
      foreach (Output output in world.Frame(World.OneTick, inputs)) hp[0] += output.Task;
      world.AddTag(poisoned.WithTags[0], guards, count: 0);
      world.Select(poisoned, found);
    }
    Expect(GC.GetAllocatedBytesForCurrentThread() - garbage, 0);

    world.Migrate(world.Load("guard.yaml", Guard + "\nconstants: {NEW: 1}"));
    Expect(world.Describe(guards[0]).Contains("\"version\":2"), true);
    world.Explain(guards[1]);
    Expect(world.Frame(World.OneTick).Any(o => o.Kind == OutputKind.Explanation), true);
    return world.Export();
  }

  static void Main() {
    byte[] snapshot, recording;
    using (var world = new World(tickRate: 10, record: true, nodes: Nodes)) {
      snapshot = Play(world);
      recording = world.TakeRecording();
    }
    using (World replay = World.OpenRecording(recording)) {
      while (replay.Replay()) {}
      Expect(replay.Export().SequenceEqual(snapshot), true);
    }
    var later = new World(tickRate: 10, nodes: Nodes);
    later.Load("guard.yaml", Guard);
    Expect(Thrown<StatehiveException>(() => later.Import(snapshot.Take(99).ToArray())).Code,
           Code.DataLoss);
    later.Import(snapshot);
    Instance a = later.Find("a");
    later.SetUser(a, 7);
    later.Control(Operation.Delete, new[] { a });
    Expect(later.Find("a"), Instance.None);
    Expect(Thrown<StatehiveException>(() => later.Describe(a)).Code, Code.NotFound);
    broken = true;
    Thrown<DivideByZeroException>(() => later.Frame(World.OneTick));
    Expect(later.Text(later.Outputs.Last().Name), "faulted");
    Console.WriteLine($"the tour ends at {later.Now}");
    later.Dispose();
    Thrown<ObjectDisposedException>(() => later.Find("b"));
  }
}
