/* Measures the C library on one thread, in processor time, and prints the figures as JSON:
 *
 *   embedded-bench ticks|frames|memory|tags|snapshot FILE INSTANCES
 */
#include <math.h>
#include <statehive.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { kFrames = 1800, kRounds = 5, kMaxFileBytes = 1 << 16 };

static statehive_world* world;
static statehive_name definition;
static statehive_instance* npcs;
static size_t count;

static void Require(statehive_code code) {
  if (code == STATEHIVE_OK) return;
  fprintf(stderr, "%s\n", statehive_message());
  exit(1);
}

static void* Allocate(size_t items, size_t size) {
  void* memory = calloc(items, size);
  if (memory == NULL) abort();
  return memory;
}

static double Nanoseconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static int CompareTimes(const void* a, const void* b) {
  return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

static double Percentile(double* times, size_t size, size_t percent) {
  qsort(times, size, sizeof *times, CompareTimes);
  return times[size * percent / 100];
}

static statehive_name Name(const char* text) {
  statehive_name name;
  Require(statehive_intern(world, text, &name));
  return name;
}

static void Open(const char* path) {
  static char bytes[kMaxFileBytes];
  FILE* in = fopen(path, "rb");
  if (in == NULL) abort();
  const statehive_file file = {path, bytes, fread(bytes, 1, sizeof bytes, in), 0};
  fclose(in);
  Require(statehive_open(NULL, &world));
  Require(statehive_load(world, &file, 1, &definition));
}

/* Gives how many states were entered. */
static size_t Frame(const statehive_input* inputs, size_t input_count, int64_t microseconds) {
  const statehive_output* outputs;
  size_t size;
  size_t entered = 0;
  Require(statehive_frame(world, inputs, input_count, microseconds, &outputs, &size));
  for (size_t at = 0; at < size; ++at) entered += outputs[at].kind == STATEHIVE_ENTERED;
  return entered;
}

static void Create(size_t first, size_t end) {
  for (size_t at = first; at < end; ++at) {
    char id[32];
    snprintf(id, sizeof id, "npc-%zu", at);
    Require(statehive_create(world, definition, id, NULL, NULL, NULL, &npcs[at]));
    if (at % 1000 == 999) Frame(NULL, 0, 0);
  }
}

static void MeasureTicks(void) {
  Create(0, count);
  const double start = Nanoseconds();
  for (int frame = 0; frame < kFrames; ++frame) Frame(NULL, 0, STATEHIVE_ONE_TICK);
  printf("{\"nanoseconds\":%g}\n", (Nanoseconds() - start) / kFrames / (double)count);
}

/* Each NPC's three inputs rise and fall over some seconds. bench/Frames.cs does the same. */
static void MeasureFrames(void) {
  static const char* const kVariables[] = {"hp", "stamina", "distance"};
  static const float kHighest[] = {100, 100, 40};
  static double times[kFrames];
  float* values = Allocate(3 * count, sizeof *values);
  statehive_input inputs[3];
  size_t entered = 0;
  Create(0, count);
  for (size_t at = 0; at < 3; ++at) {
    inputs[at] =
        (statehive_input){npcs, values + at * count, count, Name(kVariables[at]), STATEHIVE_FLOAT};
  }
  for (size_t frame = 0; frame < kFrames; ++frame) {
    for (size_t at = 0; at < 3 * count; ++at) {
      const size_t period = 1200 + at / count * 200;
      const float phase = (float)((frame + at * 37) % period) / (float)period;
      values[at] = kHighest[at / count] * fabsf(2 * phase - 1);
    }
    const double start = Nanoseconds();
    entered += Frame(inputs, 3, STATEHIVE_ONE_TICK);
    times[frame] = (Nanoseconds() - start) / 1e6;
  }
  printf("{\"milliseconds\":%g,\"p99\":%g,\"entered\":%zu}\n", Percentile(times, kFrames, 50),
         Percentile(times, kFrames, 99), entered);
  free(values);
}

static double ResidentBytes(void) {
  double pages = 0;
  FILE* in = fopen("/proc/self/statm", "r");
  if (in == NULL || fscanf(in, "%*f %lf", &pages) != 1) abort();
  fclose(in);
  return pages * (double)sysconf(_SC_PAGESIZE);
}

/* Counts what the second half adds, with the outputs of frames in which all change state. */
static void MeasureMemory(void) {
  double resident[2];
  for (size_t half = 0; half < 2; ++half) {
    Create(half * count / 2, (half + 1) * count / 2);
    for (int frame = 0; frame < 60; ++frame) Frame(NULL, 0, STATEHIVE_ONE_TICK);
    resident[half] = ResidentBytes();
  }
  printf("{\"bytes\":%g}\n", (resident[1] - resident[0]) * 2 / (double)count);
}

static void Shuffle(void) {
  for (size_t at = count - 1; at > 0; --at) {
    const size_t other = (size_t)random() % (at + 1);
    const statehive_instance kept = npcs[at];
    npcs[at] = npcs[other];
    npcs[other] = kept;
  }
}

static double TimeTagChange(const char* tag, int add) {
  const statehive_name name = Name(tag);
  Shuffle();
  const double start = Nanoseconds();
  Require(add ? statehive_add_tag(world, name, 0, npcs, count)
              : statehive_remove_tag(world, name, npcs, count));
  return (Nanoseconds() - start) / (double)count;
}

static void MeasureTags(void) {
  const statehive_name poison = Name("Poison");
  const statehive_name confusion = Name("Confusion");
  const statehive_filter filter = {&poison, 1, &confusion, 1, NULL, NULL, 0, 0};
  statehive_instance* found = Allocate(count, sizeof *found);
  double add[kRounds], removal[kRounds], query[kRounds], pass[kRounds];
  size_t matches = 0;
  Create(0, count);
  for (size_t at = 0; at < count; ++at) {
    if (at % 10 < 3) Require(statehive_add_tag(world, poison, 0, &npcs[at], 1));
    if (at / 10 % 10 < 3) Require(statehive_add_tag(world, confusion, 0, &npcs[at], 1));
  }
  for (int round = 0; round < kRounds; ++round) {
    add[round] = TimeTagChange("Burning", 1);
    removal[round] = TimeTagChange("Burning", 0);
    double start = Nanoseconds();
    Require(statehive_select(world, &filter, found, count, &matches));
    query[round] = (Nanoseconds() - start) / 1e6;
    start = Nanoseconds();
    Frame(NULL, 0, STATEHIVE_ONE_TICK);
    pass[round] = (Nanoseconds() - start) / 1e6;
  }
  printf("{\"add\":%g,\"remove\":%g,\"query\":%g,\"system\":%g,\"timed\":%g,\"matches\":%zu}\n",
         Percentile(add, kRounds, 50), Percentile(removal, kRounds, 50),
         Percentile(query, kRounds, 50), Percentile(pass, kRounds, 50), TimeTagChange("Stunned", 1),
         matches);
  free(found);
}

/* Loading counts the frame that hands over the new instances' handles. */
static void MeasureSnapshot(const char* path) {
  statehive_world* saved = world;
  double save[kRounds], load[kRounds];
  size_t size = 0;
  Create(0, count);
  Frame(NULL, 0, 5000000);
  for (int round = 0; round < kRounds; ++round) {
    const void* bytes;
    double start = Nanoseconds();
    Require(statehive_export(saved, NULL, &bytes, &size));
    save[round] = (Nanoseconds() - start) / 1e6;
    Open(path);
    start = Nanoseconds();
    Require(statehive_import(world, bytes, size));
    Frame(NULL, 0, 0);
    load[round] = (Nanoseconds() - start) / 1e6;
    statehive_close(world);
  }
  world = saved;
  printf("{\"save\":%g,\"load\":%g,\"bytes\":%zu}\n", Percentile(save, kRounds, 50),
         Percentile(load, kRounds, 50), size / count);
}

int main(int argc, char** argv) {
  const char* work = argc == 4 ? argv[1] : "";
  count = argc == 4 ? strtoul(argv[3], NULL, 10) : 0;
  if (count < 2) {
    fprintf(stderr, "usage: embedded-bench ticks|frames|memory|tags|snapshot FILE INSTANCES\n");
    return 2;
  }
  npcs = Allocate(count, sizeof *npcs);
  memset(npcs, 1, count * sizeof *npcs); /* So that it is resident before memory is measured. */
  Open(argv[2]);
  if (strcmp(work, "ticks") == 0) MeasureTicks();
  if (strcmp(work, "frames") == 0) MeasureFrames();
  if (strcmp(work, "memory") == 0) MeasureMemory();
  if (strcmp(work, "tags") == 0) MeasureTags();
  if (strcmp(work, "snapshot") == 0) MeasureSnapshot(argv[2]);
  statehive_close(world);
  free(npcs);
  return 0;
}
