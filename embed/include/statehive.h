/* statehive inside your own program: it runs the same definitions as the server, in the calls that
 * you make. It starts no thread, and opens no file or socket. The guide is docs/embedding.md.
 *
 *   statehive_open(NULL, &world);
 *   statehive_load(world, &file, 1, &guard);
 *   statehive_create(world, guard, "guard-1", NULL, NULL, &my_guard, &handle);
 *   for (;;) statehive_frame(world, inputs, 3, microseconds, &outputs, &count);
 *
 * Use a world from one thread at a time. Different worlds may run on different threads at once.
 * Text is UTF-8 and ends with a NUL. The library copies whatever it keeps of your arguments.
 */
#ifndef STATEHIVE_H_
#define STATEHIVE_H_

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct statehive_world statehive_world;
/* A handle. It outlives migrations, and is NOT_FOUND once its instance is deleted. 0 is none. */
typedef uint64_t statehive_instance;
/* A definition, state, variable, event, task, action or tag, by its name. It means the same in all
 * the definitions and versions of one world. 0 is none. */
typedef uint32_t statehive_name;

/* What a call returns. Those below 100 are gRPC's codes, as the server gives them. A call on many
 * instances does what it can, and returns its first error. */
typedef int32_t statehive_code;
enum {
  STATEHIVE_OK = 0,
  STATEHIVE_INVALID_ARGUMENT = 3,
  STATEHIVE_NOT_FOUND = 5,
  STATEHIVE_ALREADY_EXISTS = 6,
  STATEHIVE_RESOURCE_EXHAUSTED = 8,
  STATEHIVE_FAILED_PRECONDITION = 9,
  STATEHIVE_OUT_OF_RANGE = 11,
  STATEHIVE_INTERNAL = 13, /* Such as a failed allocation. The world can then only be closed. */
  STATEHIVE_DATA_LOSS = 15,
  STATEHIVE_UNHANDLED = 100,    /* The event has no transition in the active states. */
  STATEHIVE_GUARD_REFUSED = 101 /* It has one, but a guard said no. */
};
/* Says why this thread's latest failed call failed. It lasts until the thread's next call. */
const char* statehive_message(void);

/* Callbacks */

enum { STATEHIVE_CONDITION, STATEHIVE_EVALUATOR, STATEHIVE_TASK };
enum { STATEHIVE_ENTER, STATEHIVE_TICK, STATEHIVE_EXIT };
enum { STATEHIVE_RUNNING, STATEHIVE_SUCCEEDED, STATEHIVE_FAILED };

typedef struct statehive_call {
  statehive_instance instance;
  void* user; /* The instance's. It is NULL for one spawned or imported, until you set it. */
  void* data; /* The node's. */
  /* In the order of the node's list. A boolean is 0 or 1, text is its statehive_name, and anything
   * else, or one that is left out, is NaN. */
  const double* params;
  double dt;     /* The tick's length in seconds, or 0 outside a tick. */
  double memory; /* A task or evaluator may keep a number here. It starts at 0, and is saved. */
  double output; /* Set it to write the evaluator's variable, or the task's `output`. */
  int32_t phase; /* ENTER, TICK or EXIT. A condition always gets TICK. */
} statehive_call;

/* A condition, evaluator or task that definitions can name. */
typedef struct statehive_node {
  const char* name;
  const char* params; /* The names of its parameters, with commas between them; or NULL. */
  /* A condition returns 0 or 1, an evaluator 0, and a task RUNNING, SUCCEEDED or FAILED. A negative
   * number fails the step. It may read the world, but calls that would change it are refused. */
  int32_t (*callback)(statehive_call* call);
  void* data;
  int32_t kind;
} statehive_node;

/* Worlds and definitions */

typedef struct statehive_options {
  const statehive_node* nodes;
  size_t node_count;
  int32_t tick_rate; /* Ticks for each second of the world's clock, up to 1,000. 0 means 60. */
  int32_t record;    /* Whether to keep a recording for statehive_take_recording. */
} statehive_options;

/* `options` may be NULL. The world's clock starts at 0. */
statehive_code statehive_open(const statehive_options* options, statehive_world** world);
/* Frees the world. It runs no exit action and no callback. Do not call it from a callback. */
void statehive_close(statehive_world* world);
/* The world's clock, in microseconds. */
int64_t statehive_now(const statehive_world* world);

statehive_code statehive_intern(statehive_world* world, const char* text, statehive_name* name);
/* It lasts as long as the world. NULL for a number that is no name. */
const char* statehive_text(const statehive_world* world, statehive_name name);

typedef struct statehive_file {
  const char* path; /* Its suffix picks the format. Nothing is opened. */
  const char* bytes;
  size_t size;
  int32_t is_with; /* Whether it is a file that the command line takes with --with. */
} statehive_file;

/* Takes the main file, then those that it includes. Changed files make a new version, which new
 * instances get. After STATEHIVE_OK, statehive_message gives the warnings, or is empty. */
statehive_code statehive_load(statehive_world* world, const statehive_file* files, size_t count,
                              statehive_name* definition);
/* Moves the definition's instances to its newest version. One that does not fit stays as it is.
 * Both objects may be NULL. */
statehive_code statehive_migrate(statehive_world* world, statehive_name definition,
                                 const char* state_map_json, const char* variables_json);

/* Instances. These calls act at once, and the next frame gives their outputs. Any JSON may be NULL.
 */

/* A NULL `seed` takes the seed for random() from the id. */
statehive_code statehive_create(statehive_world* world, statehive_name definition, const char* id,
                                const char* variables_json, const int64_t* seed, void* user,
                                statehive_instance* instance);
statehive_code statehive_find(statehive_world* world, const char* id, statehive_instance* instance);
statehive_code statehive_set_user(statehive_world* world, statehive_instance instance, void* user);
statehive_code statehive_send(statehive_world* world, statehive_instance instance,
                              statehive_name event, const char* data_json);
statehive_code statehive_set(statehive_world* world, statehive_instance instance,
                             const char* variables_json);
/* Ends the task of a TASK_STARTED output. `result` is SUCCEEDED or FAILED. */
statehive_code statehive_complete(statehive_world* world, statehive_instance instance, int64_t task,
                                  int32_t result, const char* output_json);
enum { STATEHIVE_PAUSE = 1, STATEHIVE_RESUME, STATEHIVE_STOP, STATEHIVE_RESTART, STATEHIVE_DELETE };
statehive_code statehive_control(statehive_world* world, int32_t operation,
                                 const statehive_instance* instances, size_t count);

/* Frames */

enum { STATEHIVE_FLOAT, STATEHIVE_DOUBLE, STATEHIVE_INT32, STATEHIVE_BOOL, STATEHIVE_TEXT };

/* One variable of many instances. Neighbouring inputs with the same `instances` and `count` are
 * written in one step. Instances that have finished are passed over. */
typedef struct statehive_input {
  const statehive_instance* instances;
  const void* values; /* float, double, int32_t, a byte for BOOL, or statehive_name for TEXT. */
  size_t count;
  statehive_name variable;
  int32_t type;
} statehive_input;

enum {
  STATEHIVE_ENTERED,        /* name: the state's path. */
  STATEHIVE_EXITED,         /* Likewise. */
  STATEHIVE_ACTION,         /* name: the action. text: its params as JSON, if it has any. */
  STATEHIVE_TASK_STARTED,   /* name and task. text: its input as JSON, if it has any. */
  STATEHIVE_TASK_CANCELLED, /* name and task. */
  STATEHIVE_STATUS,         /* name: the new status, such as "faulted". text: the reason, if any. */
  STATEHIVE_CREATED,        /* name: the definition. text: the id. Also when spawned or imported. */
  STATEHIVE_DELETED,        /* The handle is stale from here on. */
  STATEHIVE_EXPLANATION     /* text: a line for statehive_explain. */
};

typedef struct statehive_output {
  statehive_instance instance;
  int64_t task;
  void* user;
  const char* text; /* NULL if there is none. */
  statehive_name name;
  int32_t kind;
} statehive_output;

#define STATEHIVE_ONE_TICK (-1)

/* Writes the inputs, then moves the clock by `microseconds`, or to its next tick, and runs the
 * timers and ticks on the way. The outputs are all since the last frame, in order, and last until
 * the next. If an input fails for an instance, the rest of the frame still runs. */
statehive_code statehive_frame(statehive_world* world, const statehive_input* inputs,
                               size_t input_count, int64_t microseconds,
                               const statehive_output** outputs, size_t* output_count);

/* Tags and reading */

/* 0 `microseconds` leaves the duration to the tag's rule. A blocked tag is no error. */
statehive_code statehive_add_tag(statehive_world* world, statehive_name tag, int64_t microseconds,
                                 const statehive_instance* instances, size_t count);
statehive_code statehive_remove_tag(statehive_world* world, statehive_name tag,
                                    const statehive_instance* instances, size_t count);

/* Every field that is set must match. A NULL filter selects all. */
typedef struct statehive_filter {
  const statehive_name* with_tags;
  size_t with_count;
  const statehive_name* without_tags;
  size_t without_count;
  const char* id_prefix;
  const char* where; /* An expression, such as "hp < 30". */
  statehive_name definition;
  statehive_name state;
} statehive_filter;

/* Counts the matches, and writes the first `capacity` of them. */
statehive_code statehive_select(statehive_world* world, const statehive_filter* filter,
                                statehive_instance* instances, size_t capacity, size_t* count);
/* Reads one variable of many instances. A boolean is 0 or 1, and anything else but a number NaN. */
statehive_code statehive_get(statehive_world* world, statehive_name variable,
                             const statehive_instance* instances, size_t count, double* values);
/* The whole instance as JSON, which lasts until the next call of this function. */
statehive_code statehive_describe(statehive_world* world, statehive_instance instance,
                                  const char** json);
/* From now on, the outputs say why this one instance does what it does. 0 turns that off. */
statehive_code statehive_explain(statehive_world* world, statehive_instance instance);

/* Snapshots and recordings. The bytes that these give last until the same function's next call. */

statehive_code statehive_export(statehive_world* world, const statehive_filter* filter,
                                const void** bytes, size_t* size);
/* Load the definitions first. A damaged snapshot is DATA_LOSS, and changes nothing. */
statehive_code statehive_import(statehive_world* world, const void* bytes, size_t size);

/* What has been recorded since the last call. Join the pieces to get the recording. */
statehive_code statehive_take_recording(statehive_world* world, const void** bytes, size_t* size);
/* Opens a world that only statehive_replay changes. It needs no files and no callbacks. */
statehive_code statehive_open_recording(const void* bytes, size_t size, statehive_world** world);
/* Plays the next frame, and the calls before it. OUT_OF_RANGE after the last, and DATA_LOSS if the
 * outputs are not those that were recorded. */
statehive_code statehive_replay(statehive_world* world, const statehive_output** outputs,
                                size_t* output_count);

#ifdef __cplusplus
}
#endif

#endif /* STATEHIVE_H_ */
