// statehive for C#: one file over the C library, with no dependencies and no unsafe code. The
// members are the functions of statehive.h, which describes them. The guide is docs/embedding.md.
//
//   using (var world = new World()) {
//     Instance guard = world.Create(world.Load("guard.yaml", text), "guard-1");
//     foreach (Output output in world.Frame(World.OneTick, inputs)) { ... }
//   }
//
// A failed call throws StatehiveException. Frames, tags, Select by tags and Get make no garbage.
using System;
using System.Collections.Generic;
using System.Runtime.ExceptionServices;
using System.Runtime.InteropServices;
using System.Text;

namespace Statehive {

// These two are structs and not enums, since not every runtime can pin an array of enums.
public struct Instance : IEquatable<Instance> {
  public static readonly Instance None;
  public bool Equals(Instance other) => Number == other.Number;
  public override bool Equals(object other) => other is Instance && Equals((Instance)other);
  public override int GetHashCode() => Number.GetHashCode();
  public static bool operator ==(Instance a, Instance b) => a.Equals(b);
  public static bool operator !=(Instance a, Instance b) => !a.Equals(b);

  public ulong Number;
}
public struct Name : IEquatable<Name> {
  public bool Equals(Name other) => Number == other.Number;
  public override bool Equals(object other) => other is Name && Equals((Name)other);
  public override int GetHashCode() => (int)Number;
  public static bool operator ==(Name a, Name b) => a.Equals(b);
  public static bool operator !=(Name a, Name b) => !a.Equals(b);

  public uint Number;
}

public enum Code {
  Ok = 0, InvalidArgument = 3, NotFound = 5, AlreadyExists = 6, ResourceExhausted = 8,
  FailedPrecondition = 9, OutOfRange = 11, Internal = 13, DataLoss = 15, Unhandled = 100,
  GuardRefused = 101
}
public enum Operation { Pause = 1, Resume, Stop, Restart, Delete }
public enum Phase { Enter, Tick, Exit }
public enum TaskResult { Running, Succeeded, Failed }
public enum OutputKind {
  Entered, Exited, Action, TaskStarted, TaskCancelled, Status, Created, Deleted, Explanation
}

public sealed class StatehiveException : Exception {
  public StatehiveException(Code code, string message) : base(message) { Code = code; }
  public Code Code { get; }
}

// What a callback is given. It is valid until the callback returns.
[StructLayout(LayoutKind.Sequential)]
public struct Call {
  public readonly Instance Instance;
  public readonly long User;
  internal readonly IntPtr Data;
  readonly IntPtr parameters;
  public readonly double Dt;
  public double Memory;
  public double Output;
  public readonly Phase Phase;

  public double Param(int index) {
    if ((uint)index >= Node.Of(Data).ParamCount) throw new ArgumentOutOfRangeException("index");
    return BitConverter.Int64BitsToDouble(Marshal.ReadInt64(parameters, 8 * index));
  }
}

public delegate bool ConditionTest(ref Call call);
public delegate double EvaluatorStep(ref Call call);
public delegate TaskResult TaskStep(ref Call call);

public sealed class Node {
  public static Node Condition(string name, ConditionTest test, params string[] parameters) =>
      new Node(0, name, parameters, (ref Call call) => test(ref call) ? 1 : 0);
  public static Node Evaluator(string name, EvaluatorStep evaluate, params string[] parameters) =>
      new Node(1, name, parameters, (ref Call call) => {
        call.Output = evaluate(ref call);
        return 0;
      });
  public static Node Task(string name, TaskStep run, params string[] parameters) =>
      new Node(2, name, parameters, (ref Call call) => (int)run(ref call));

  Node(int kind, string name, string[] parameters, Native.Callback body) {
    Kind = kind;
    Text = name;
    Params = string.Join(",", parameters);
    ParamCount = parameters.Length;
    this.body = body;
  }

  internal static Node Of(IntPtr data) => (Node)GCHandle.FromIntPtr(data).Target;

  // An exception must not cross the library, so it fails the step and is thrown after the call.
  [MonoPInvokeCallback(typeof(Native.Callback))]
  static int Run(ref Call call) {
    try {
      return Of(call.Data).body(ref call);
    } catch (Exception exception) {
      Thrown = Thrown ?? exception;
      return -1;
    }
  }

  internal static readonly Native.Callback Runner = Run;
  [ThreadStatic] internal static Exception Thrown;
  internal readonly int Kind, ParamCount;
  internal readonly string Text, Params;
  readonly Native.Callback body;
}

// One variable of many instances. Make it once, and fill its arrays before each frame.
public sealed class Input {
  public Input(Name variable, Instance[] instances, float[] values)
      : this(variable, instances, values, 0) {}
  public Input(Name variable, Instance[] instances, double[] values)
      : this(variable, instances, values, 1) {}
  public Input(Name variable, Instance[] instances, int[] values)
      : this(variable, instances, values, 2) {}
  // Booleans, as 0 and 1.
  public Input(Name variable, Instance[] instances, byte[] values)
      : this(variable, instances, values, 3) {}
  // Texts.
  public Input(Name variable, Instance[] instances, Name[] values)
      : this(variable, instances, values, 4) {}

  Input(Name variable, Instance[] instances, Array values, int type) {
    Variable = variable;
    Instances = instances;
    Values = values;
    Type = type;
    Count = instances.Length;
  }

  // How many of the instances are in use.
  public int Count { get; set; }
  internal readonly Name Variable;
  internal readonly Instance[] Instances;
  internal readonly Array Values;
  internal readonly int Type;
}

public struct Output {
  public OutputKind Kind { get; internal set; }
  public Instance Instance { get; internal set; }
  public Name Name { get; internal set; }
  public long Task { get; internal set; }
  public long User { get; internal set; }
  // Null if there is none. Read it before the next frame.
  public string Text {
    get {
      if (World.FrameNumber != FrameNumber) throw new InvalidOperationException("a frame too late");
      return Native.ToText(TextAt);
    }
  }

  internal World World;
  internal long FrameNumber;
  internal IntPtr TextAt;
}

public sealed class SourceFile {
  public string Path;
  public byte[] Bytes;
  public bool IsWith;
}

public sealed class Filter {
  public Name Definition, State;
  public Name[] WithTags, WithoutTags;
  public string IdPrefix, Where;
}

public sealed class World : IDisposable {
  public const long OneTick = -1;

  public World(int tickRate = 60, bool record = false, params Node[] nodes) {
    var natives = new Native.Node[nodes.Length];
    using (pins) {
      for (int at = 0; at < nodes.Length; ++at) {
        nodeHandles.Add(GCHandle.Alloc(nodes[at]));
        natives[at] = new Native.Node {
          Name = pins.Text(nodes[at].Text), Params = pins.Text(nodes[at].Params),
          Callback = Marshal.GetFunctionPointerForDelegate(Node.Runner),
          Data = GCHandle.ToIntPtr(nodeHandles[at]), Kind = nodes[at].Kind
        };
      }
      var options = new Native.Options {
        Nodes = pins.Of(natives), NodeCount = nodes.Length, TickRate = tickRate,
        Record = record ? 1 : 0
      };
      Code code = Native.statehive_open(ref options, out world);
      if (code != Code.Ok) Dispose();
      Check(code);
    }
  }
  World(byte[] recording) {
    Check(Native.statehive_open_recording(recording, recording.Length, out world));
  }
  public static World OpenRecording(byte[] recording) => new World(recording);

  // Not from a callback.
  public void Dispose() {
    Native.statehive_close(world);
    world = IntPtr.Zero;
    ++FrameNumber;
    foreach (GCHandle handle in nodeHandles) handle.Free();
    nodeHandles.Clear();
  }

  public long Now => Native.statehive_now(Open);
  // Those of the latest Load, a line each.
  public string Warnings { get; private set; }
  // Those of the latest frame, even if it threw.
  public List<Output> Outputs { get; } = new List<Output>();

  public Name Intern(string text) {
    Name name;
    Check(Native.statehive_intern(Open, Native.ToBytes(text), out name));
    return name;
  }
  public string Text(Name name) => Native.ToText(Native.statehive_text(Open, name));

  public Name Load(string path, string text) =>
      Load(new SourceFile { Path = path, Bytes = Encoding.UTF8.GetBytes(text) });
  public Name Load(params SourceFile[] files) {
    using (var held = new Pins()) {
      Native.File[] natives = Array.ConvertAll(files, file => new Native.File {
        Path = held.Text(file.Path), Bytes = held.Of(file.Bytes), Size = file.Bytes.Length,
        IsWith = file.IsWith ? 1 : 0
      });
      Name definition;
      Check(Native.statehive_load(Open, held.Of(natives), natives.Length, out definition));
      Warnings = Native.Message;
      return definition;
    }
  }
  public void Migrate(Name definition, string stateMapJson = null, string variablesJson = null) =>
      Check(Native.statehive_migrate(Open, definition, Native.ToBytes(stateMapJson),
                                     Native.ToBytes(variablesJson)));

  // `user` is any number of yours, such as an index into your own arrays.
  public Instance Create(Name definition, string id, long user = 0, string variablesJson = null,
                         long? seed = null) {
    Instance instance;
    Check(Native.statehive_create(Open, definition, Native.ToBytes(id),
                                  Native.ToBytes(variablesJson),
                                  seed.HasValue ? new[] { seed.Value } : null, user, out instance));
    return instance;
  }
  // Instance.None if there is none.
  public Instance Find(string id) {
    Instance instance;
    Check(Native.statehive_find(Open, Native.ToBytes(id), out instance), Code.NotFound);
    return instance;
  }
  public void SetUser(Instance instance, long user) =>
      Check(Native.statehive_set_user(Open, instance, user));
  // Gives Ok, Unhandled or GuardRefused.
  public Code Send(Instance instance, Name eventName, string dataJson = null) {
    Code code = Native.statehive_send(Open, instance, eventName, Native.ToBytes(dataJson));
    return Check(code, code == Code.Unhandled ? code : Code.GuardRefused);
  }
  public void Set(Instance instance, string variablesJson) =>
      Check(Native.statehive_set(Open, instance, Native.ToBytes(variablesJson)));
  public void Complete(Instance instance, long task, TaskResult result, string outputJson = null) =>
      Check(Native.statehive_complete(Open, instance, task, result, Native.ToBytes(outputJson)));
  public void Control(Operation operation, Instance[] instances, int count = -1) =>
      Check(Native.statehive_control(Open, operation, instances, CountOf(instances, count)));

  public List<Output> Frame(long microseconds, Input[] inputs = null) {
    if (pins.InUse) throw new InvalidOperationException("a callback may only read the world");
    int count = inputs == null ? 0 : inputs.Length;
    if (frameInputs.Length < count) frameInputs = new Native.Input[count];
    using (pins) {
      for (int at = 0; at < count; ++at) {
        Input input = inputs[at];
        frameInputs[at] = new Native.Input {
          Instances = pins.Of(input.Instances), Values = pins.Of(input.Values),
          Count = CountOf(input.Values, CountOf(input.Instances, input.Count)),
          Variable = input.Variable, Type = input.Type
        };
      }
      IntPtr outputs;
      long size;
      Code code = Native.statehive_frame(Open, pins.Of(frameInputs), count, microseconds,
                                         out outputs, out size);
      ReadOutputs(outputs, (int)size);
      Check(code);
      return Outputs;
    }
  }

  // A `count` of -1 is the whole array.
  public void AddTag(Name tag, Instance[] instances, int count = -1, long microseconds = 0) =>
      Check(Native.statehive_add_tag(Open, tag, microseconds, instances, CountOf(instances, count)));
  public void RemoveTag(Name tag, Instance[] instances, int count = -1) =>
      Check(Native.statehive_remove_tag(Open, tag, instances, CountOf(instances, count)));
  // Gives how many match, which may be more than fit.
  public int Select(Filter filter, Instance[] instances) {
    using (filterPins) {
      Native.Filter native = ToNative(filter);
      long count;
      Check(Native.statehive_select(Open, ref native, instances, instances.Length, out count));
      return (int)count;
    }
  }
  public void Get(Name variable, Instance[] instances, double[] values, int count = -1) =>
      Check(Native.statehive_get(Open, variable, instances,
                                 CountOf(values, CountOf(instances, count)), values));
  public string Describe(Instance instance) {
    IntPtr json;
    Check(Native.statehive_describe(Open, instance, out json));
    return Native.ToText(json);
  }
  public void Explain(Instance instance) => Check(Native.statehive_explain(Open, instance));

  public byte[] Export(Filter filter = null) {
    using (filterPins) {
      Native.Filter native = ToNative(filter);
      IntPtr bytes;
      long size;
      Check(Native.statehive_export(Open, ref native, out bytes, out size));
      return Native.Copy(bytes, size);
    }
  }
  public void Import(byte[] snapshot) =>
      Check(Native.statehive_import(Open, snapshot, snapshot.Length));

  public byte[] TakeRecording() {
    IntPtr bytes;
    long size;
    Check(Native.statehive_take_recording(Open, out bytes, out size));
    return Native.Copy(bytes, size);
  }
  // Plays the next frame into Outputs. False after the last.
  public bool Replay() {
    IntPtr outputs;
    long size;
    Code code = Native.statehive_replay(Open, out outputs, out size);
    ReadOutputs(outputs, (int)size);
    return Check(code, Code.OutOfRange) == Code.Ok;
  }

  IntPtr Open {
    get {
      if (world == IntPtr.Zero) throw new ObjectDisposedException("World");
      return world;
    }
  }

  static Code Check(Code code, Code allowed = Code.Ok) {
    Exception thrown = Node.Thrown;
    Node.Thrown = null;
    if (thrown != null) ExceptionDispatchInfo.Capture(thrown).Throw();
    if (code != Code.Ok && code != allowed) throw new StatehiveException(code, Native.Message);
    return code;
  }

  static int CountOf(Array array, int count) {
    if (count < -1 || count > array.Length) throw new ArgumentOutOfRangeException("count");
    return count == -1 ? array.Length : count;
  }

  // A statehive_output is five words. One copy of them all is quicker than marshalling each.
  void ReadOutputs(IntPtr outputs, int count) {
    if (words.Length < 5 * count) words = new long[10 * count];
    if (count > 0) Marshal.Copy(outputs, words, 0, 5 * count);
    ++FrameNumber;
    Outputs.Clear();
    for (int at = 0; at < 5 * count; at += 5) {
      Outputs.Add(new Output {
        Instance = new Instance { Number = (ulong)words[at] },
        Task = words[at + 1], User = words[at + 2],
        TextAt = (IntPtr)words[at + 3], Name = new Name { Number = (uint)words[at + 4] },
        Kind = (OutputKind)(words[at + 4] >> 32), World = this, FrameNumber = FrameNumber
      });
    }
  }

  Native.Filter ToNative(Filter filter) => filter == null ? new Native.Filter() : new Native.Filter {
    With = filterPins.Of(filter.WithTags), WithCount = filter.WithTags?.Length ?? 0,
    Without = filterPins.Of(filter.WithoutTags), WithoutCount = filter.WithoutTags?.Length ?? 0,
    IdPrefix = filterPins.Text(filter.IdPrefix), Where = filterPins.Text(filter.Where),
    Definition = filter.Definition, State = filter.State
  };

  internal long FrameNumber;
  IntPtr world;
  readonly List<GCHandle> nodeHandles = new List<GCHandle>();
  readonly Pins pins = new Pins(), filterPins = new Pins();
  Native.Input[] frameInputs = new Native.Input[0];
  long[] words = new long[0];
}

// Holds arrays in place for the length of a call. It can be used again after Dispose.
sealed class Pins : IDisposable {
  public bool InUse => handles.Count > 0;
  public IntPtr Of(Array array) {
    if (array == null) return IntPtr.Zero;
    handles.Add(GCHandle.Alloc(array, GCHandleType.Pinned));
    return handles[handles.Count - 1].AddrOfPinnedObject();
  }
  public IntPtr Text(string text) => Of(Native.ToBytes(text));
  public void Dispose() {
    foreach (GCHandle handle in handles) handle.Free();
    handles.Clear();
  }

  readonly List<GCHandle> handles = new List<GCHandle>();
}

// IL2CPP knows this attribute by its name, and needs it on a method that native code calls.
[AttributeUsage(AttributeTargets.Method)]
sealed class MonoPInvokeCallbackAttribute : Attribute {
  public MonoPInvokeCallbackAttribute(Type type) {}
}

// statehive.h. The library is only for 64-bit systems, so a size_t is a long.
static class Native {
  const string Library = "statehive";

  [UnmanagedFunctionPointer(CallingConvention.Cdecl)]
  public delegate int Callback(ref Call call);
  public struct Node { public IntPtr Name, Params, Callback, Data; public int Kind; }
  public struct Options { public IntPtr Nodes; public long NodeCount; public int TickRate, Record; }
  public struct File { public IntPtr Path, Bytes; public long Size; public int IsWith; }
  public struct Input {
    public IntPtr Instances, Values;
    public long Count;
    public Name Variable;
    public int Type;
  }
  public struct Filter {
    public IntPtr With;
    public long WithCount;
    public IntPtr Without;
    public long WithoutCount;
    public IntPtr IdPrefix, Where;
    public Name Definition, State;
  }

  public static string Message => ToText(statehive_message());
  public static byte[] ToBytes(string text) {
    if (text != null && text.IndexOf('\0') >= 0) throw new ArgumentException("text holds a NUL");
    return text == null ? null : Encoding.UTF8.GetBytes(text + "\0");
  }
  public static string ToText(IntPtr text) {
    if (text == IntPtr.Zero) return null;
    int size = 0;
    while (Marshal.ReadByte(text, size) != 0) ++size;
    return Encoding.UTF8.GetString(Copy(text, size));
  }
  public static byte[] Copy(IntPtr bytes, long size) {
    var copy = new byte[size];
    if (size > 0) Marshal.Copy(bytes, copy, 0, copy.Length);
    return copy;
  }

  [DllImport(Library)] static extern IntPtr statehive_message();
  [DllImport(Library)] public static extern Code statehive_open(ref Options options, out IntPtr world);
  [DllImport(Library)] public static extern void statehive_close(IntPtr world);
  [DllImport(Library)] public static extern long statehive_now(IntPtr world);
  [DllImport(Library)] public static extern IntPtr statehive_text(IntPtr world, Name name);
  [DllImport(Library)]
  public static extern Code statehive_intern(IntPtr world, byte[] text, out Name name);
  [DllImport(Library)]
  public static extern Code statehive_load(IntPtr world, IntPtr files, long count, out Name name);
  [DllImport(Library)]
  public static extern Code statehive_migrate(IntPtr world, Name name, byte[] map, byte[] variables);
  [DllImport(Library)]
  public static extern Code statehive_create(IntPtr world, Name definition, byte[] id, byte[] json,
                                             long[] seed, long user, out Instance instance);
  [DllImport(Library)]
  public static extern Code statehive_find(IntPtr world, byte[] id, out Instance instance);
  [DllImport(Library)]
  public static extern Code statehive_set_user(IntPtr world, Instance instance, long user);
  [DllImport(Library)]
  public static extern Code statehive_send(IntPtr world, Instance instance, Name name, byte[] json);
  [DllImport(Library)]
  public static extern Code statehive_set(IntPtr world, Instance instance, byte[] json);
  [DllImport(Library)]
  public static extern Code statehive_complete(IntPtr world, Instance instance, long task,
                                               TaskResult result, byte[] json);
  [DllImport(Library)]
  public static extern Code statehive_control(IntPtr world, Operation operation,
                                              Instance[] instances, long count);
  [DllImport(Library)]
  public static extern Code statehive_frame(IntPtr world, IntPtr inputs, long count,
                                            long microseconds, out IntPtr outputs, out long size);
  [DllImport(Library)]
  public static extern Code statehive_add_tag(IntPtr world, Name tag, long microseconds,
                                              Instance[] instances, long count);
  [DllImport(Library)]
  public static extern Code statehive_remove_tag(IntPtr world, Name tag, Instance[] instances,
                                                 long count);
  [DllImport(Library)]
  public static extern Code statehive_select(IntPtr world, ref Filter filter,
                                             [Out] Instance[] instances, long capacity,
                                             out long count);
  [DllImport(Library)]
  public static extern Code statehive_get(IntPtr world, Name variable, Instance[] instances,
                                          long count, [Out] double[] values);
  [DllImport(Library)]
  public static extern Code statehive_describe(IntPtr world, Instance instance, out IntPtr json);
  [DllImport(Library)] public static extern Code statehive_explain(IntPtr world, Instance instance);
  [DllImport(Library)]
  public static extern Code statehive_export(IntPtr world, ref Filter filter, out IntPtr bytes,
                                             out long size);
  [DllImport(Library)]
  public static extern Code statehive_import(IntPtr world, byte[] bytes, long size);
  [DllImport(Library)]
  public static extern Code statehive_take_recording(IntPtr world, out IntPtr bytes, out long size);
  [DllImport(Library)]
  public static extern Code statehive_open_recording(byte[] bytes, long size, out IntPtr world);
  [DllImport(Library)]
  public static extern Code statehive_replay(IntPtr world, out IntPtr outputs, out long size);
}

}  // namespace Statehive
