// The work of `embedded-bench frames`, through the C# wrapper: Frames.exe FILE INSTANCES
using System;
using System.Diagnostics;
using System.IO;
using System.Linq;
using Statehive;

static class Frames {
  static void Main(string[] arguments) {
    string[] variables = { "hp", "stamina", "distance" };
    float[] highest = { 100, 100, 40 };
    int count = int.Parse(arguments[1]);
    var world = new World();
    Name definition = world.Load(arguments[0], File.ReadAllText(arguments[0]));
    Instance[] npcs = Enumerable.Range(0, count).Select(n => world.Create(definition, $"npc-{n}")).ToArray();
    world.Frame(0);
    float[][] values = variables.Select(_ => new float[count]).ToArray();
    Input[] inputs = variables.Select((name, at) => new Input(world.Intern(name), npcs, values[at])).ToArray();
    var times = new double[1800];
    var stopwatch = new Stopwatch();
    long entered = 0;
    for (int frame = 0; frame < times.Length; ++frame) {
      for (int at = 0; at < 3 * count; ++at) {
        int period = 1200 + at / count * 200;
        float phase = (frame + at * 37) % period / (float)period;
        values[at / count][at % count] = highest[at / count] * Math.Abs(2 * phase - 1);
      }
      stopwatch.Restart();
      foreach (Output output in world.Frame(World.OneTick, inputs)) {
        if (output.Kind == OutputKind.Entered) ++entered;
      }
      times[frame] = stopwatch.Elapsed.TotalMilliseconds;
    }
    Array.Sort(times);
    Console.WriteLine(FormattableString.Invariant(
        $"{{\"milliseconds\":{times[times.Length / 2]},\"entered\":{entered}}}"));
  }
}
