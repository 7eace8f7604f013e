/* A small game in a terminal. Each key is a turn, and each turn is one frame of the world.
 *
 *   dungeon [FOLDER]    FOLDER has the definitions, and is the current one by default
 */
#include <statehive.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

enum { kHeight = 11, kWidth = 36, kActors = 7, kTurnsASecond = 4, kMaxFileBytes = 1 << 16 };
/* clang-format off */
static const char kMap[kHeight][kWidth + 1] = {
    "####################################",
    "#@.........#..............#.......w#",
    "#..........#......G.......#........#",
    "#.....................##...........#",
    "#....##....#..........##...........#",
    "#....##..G.#..............#....w...#",
    "###.##########.############........#",
    "#..................#......#####.####",
    "#...w..............#...............#",
    "#..............................G...#",
    "####################################"};
/* clang-format on */

typedef struct {
  char look; /* 0 once it is dead. */
  int x, y;
  statehive_name doing;
} Actor;

static const char* folder = ".";
static statehive_world* world;
static Actor actors[kActors];
static Actor* const hero = &actors[0];
static statehive_instance handles[kActors];
static statehive_name hp, distance, hit, strike, bite, poison;
static int explained;

static void Require(statehive_code code) {
  if (code == STATEHIVE_OK) return;
  fprintf(stderr, "%s\n", statehive_message());
  exit(1);
}

static statehive_name Name(const char* text) {
  statehive_name name;
  Require(statehive_intern(world, text, &name));
  return name;
}

static int Sign(int number) { return (number > 0) - (number < 0); }
static int DistanceToHero(const Actor* actor) {
  return abs(actor->x - hero->x) + abs(actor->y - hero->y);
}
static Actor* ActorAt(int x, int y) {
  for (Actor* actor = actors; actor < actors + kActors; ++actor) {
    if (actor->look && actor->x == x && actor->y == y) return actor;
  }
  return NULL;
}
static int Move(Actor* actor, int dx, int dy) {
  if (kMap[actor->y + dy][actor->x + dx] == '#' || ActorAt(actor->x + dx, actor->y + dy)) return 0;
  actor->x += dx;
  actor->y += dy;
  return 1;
}

/* A condition: whether the hero is near, with no wall in between. */
static int32_t Sees(statehive_call* call) {
  const Actor* actor = call->user;
  const int steps = DistanceToHero(actor);
  for (int step = 1; step < steps; ++step) {
    if (kMap[actor->y + (hero->y - actor->y) * step / steps]
            [actor->x + (hero->x - actor->x) * step / steps] == '#') {
      return 0;
    }
  }
  return steps < 12;
}

/* A task: after `seconds`, one step toward the hero (1), away (-1) or anywhere (0). */
static int32_t Walk(statehive_call* call) {
  Actor* actor = call->user;
  const int toward = (int)call->params[0];
  call->memory += call->dt;
  if (call->phase != STATEHIVE_TICK || call->memory < call->params[1]) return STATEHIVE_RUNNING;
  const int dx = toward ? toward * Sign(hero->x - actor->x) : (int)(random() % 3) - 1;
  const int dy = toward ? toward * Sign(hero->y - actor->y) : (int)(random() % 3) - 1;
  if (!Move(actor, dx, 0)) Move(actor, 0, dy);
  return STATEHIVE_SUCCEEDED;
}

/* Loading changed files makes a new version, and the living move to it. */
static statehive_code Load(const char* name) {
  static char paths[2][4096], bytes[2][kMaxFileBytes];
  statehive_file files[2];
  statehive_name definition;
  for (int at = 0; at < 2; ++at) {
    snprintf(paths[at], sizeof paths[at], "%s/%s.yaml", folder, at == 0 ? name : "shared/poison");
    FILE* in = fopen(paths[at], "rb");
    if (in == NULL) {
      perror(paths[at]);
      exit(1);
    }
    files[at] = (statehive_file){paths[at], bytes[at], fread(bytes[at], 1, kMaxFileBytes, in), 0};
    fclose(in);
  }
  const statehive_code code = statehive_load(world, files, 2, &definition);
  return code != STATEHIVE_OK ? code : statehive_migrate(world, definition, NULL, NULL);
}

static int LoadAll(void) { return !Load("hero") && !Load("sentry") && !Load("wolf"); }

static const char* IdOf(int index) {
  static char id[32];
  snprintf(id, sizeof id, "actor-%d", index);
  return id;
}

static void Open(void) {
  const statehive_node nodes[] = {{"Sees", NULL, Sees, NULL, STATEHIVE_CONDITION},
                                  {"Walk", "toward,seconds", Walk, NULL, STATEHIVE_TASK}};
  const statehive_options options = {nodes, 2, kTurnsASecond, 0};
  Require(statehive_open(&options, &world));
  if (!LoadAll()) Require(STATEHIVE_INVALID_ARGUMENT);
  hp = Name("hp");
  distance = Name("distance");
  hit = Name("hit");
  strike = Name("strike");
  bite = Name("bite");
  poison = Name("Poison");
}

static void Populate(void) {
  int count = 0;
  for (int cell = 0; cell < kHeight * kWidth; ++cell) {
    const char look = kMap[cell / kWidth][cell % kWidth];
    if (look == '.' || look == '#') continue;
    const char* definition = look == '@' ? "hero" : look == 'G' ? "sentry" : "wolf";
    actors[count] = (Actor){look, cell % kWidth, cell / kWidth, 0};
    Require(statehive_create(world, Name(definition), IdOf(count), NULL, NULL, &actors[count],
                             &handles[count]));
    ++count;
  }
}

/* A saved game is a snapshot, and what the game keeps itself. */
static struct {
  void* snapshot;
  size_t size;
  Actor actors[kActors];
} saved;

static void Save(void) {
  const void* bytes;
  Require(statehive_export(world, NULL, &bytes, &saved.size));
  free(saved.snapshot);
  saved.snapshot = malloc(saved.size);
  if (saved.snapshot == NULL) abort();
  memcpy(saved.snapshot, bytes, saved.size);
  memcpy(saved.actors, actors, sizeof actors);
}

static void Restore(void) {
  statehive_close(world);
  Open();
  Require(statehive_import(world, saved.snapshot, saved.size));
  memcpy(actors, saved.actors, sizeof actors);
  for (int at = 0; at < kActors; ++at) {
    Require(statehive_find(world, IdOf(at), &handles[at]));
    Require(statehive_set_user(world, handles[at], &actors[at]));
  }
}

static void ThrowPoison(void) {
  statehive_instance near[kActors];
  size_t count = 0;
  for (int at = 1; at < kActors; ++at) {
    if (actors[at].look && DistanceToHero(&actors[at]) <= 3) near[count++] = handles[at];
  }
  Require(statehive_add_tag(world, poison, 0, near, count));
}

static void React(const statehive_output* output) {
  Actor* actor = output->user;
  if (actor == NULL) return; /* It has only just been imported. */
  if (output->kind == STATEHIVE_ENTERED) actor->doing = output->name;
  if (output->kind == STATEHIVE_EXPLANATION) printf("  %s\n", output->text);
  if (output->kind == STATEHIVE_STATUS) {
    printf("%c has %s.\n", actor->look, statehive_text(world, output->name));
    actor->look = 0;
  }
  if (output->kind != STATEHIVE_ACTION || !hero->look) return;
  printf("%c: %s!\n", actor->look, statehive_text(world, output->name));
  /* These fail, and do no harm, if the hero has died earlier in this turn. */
  if (output->name == bite) statehive_add_tag(world, poison, 0, handles, 1);
  if (output->name == bite || output->name == strike) statehive_send(world, handles[0], hit, NULL);
}

static void PlayTurn(void) {
  int32_t distances[kActors - 1];
  const statehive_input input = {handles + 1, distances, kActors - 1, distance, STATEHIVE_INT32};
  const statehive_output* outputs;
  size_t count;
  for (int at = 1; at < kActors; ++at) distances[at - 1] = DistanceToHero(&actors[at]);
  Require(statehive_frame(world, &input, 1, STATEHIVE_ONE_TICK, &outputs, &count));
  for (size_t at = 0; at < count; ++at) React(&outputs[at]);
}

/* Gives how many of the others are alive. */
static int Draw(void) {
  const statehive_filter filter = {&poison, 1, NULL, 0, NULL, NULL, 0, 0};
  statehive_instance poisoned[kActors];
  double health[kActors];
  size_t count;
  int others = 0;
  Require(statehive_select(world, &filter, poisoned, kActors, &count));
  Require(statehive_get(world, hp, handles, kActors, health));
  for (int y = 0; y < kHeight; ++y) {
    for (int x = 0; x < kWidth; ++x) {
      const Actor* actor = ActorAt(x, y);
      putchar(actor != NULL ? actor->look : kMap[y][x] == '#' ? '#' : '.');
    }
    if (y < kActors && actors[y].look) {
      printf("  %d %c %3g %s", y, actors[y].look, health[y],
             statehive_text(world, actors[y].doing));
      for (size_t at = 0; at < count; ++at)
        fputs(poisoned[at] == handles[y] ? ", poisoned" : "", stdout);
      others += y > 0;
    }
    putchar('\n');
  }
  puts("wasd move or hit, . wait, p poison, 1-6 explain, S save, L load, R reload files, q quit");
  return others;
}

static void Press(int key) {
  const int dx = (key == 'd') - (key == 'a');
  const int dy = (key == 's') - (key == 'w');
  if (dx != 0 || dy != 0) {
    const Actor* other = ActorAt(hero->x + dx, hero->y + dy);
    if (other != NULL) Require(statehive_send(world, handles[other - actors], hit, NULL));
    Move(hero, dx, dy);
  }
  if (key == 'p') ThrowPoison();
  if (key == 'S') Save();
  if (key == 'L') Restore();
  if (key == 'R') puts(LoadAll() ? "Reloaded." : statehive_message());
  if (key >= '1' && key < '0' + kActors) explained = explained == key - '0' ? 0 : key - '0';
  Require(statehive_explain(world, explained ? handles[explained] : 0));
  if (key != 0 && strchr("wasdp.", key)) PlayTurn();
}

static struct termios terminal;
static void RestoreTerminal(void) { tcsetattr(STDIN_FILENO, TCSANOW, &terminal); }

int main(int argc, char** argv) {
  const int is_terminal = tcgetattr(STDIN_FILENO, &terminal) == 0;
  if (argc > 1) folder = argv[1];
  Open();
  Populate();
  Save();
  if (is_terminal) {
    struct termios raw = terminal;
    raw.c_lflag &= ~(tcflag_t)(ICANON | ECHO | ISIG);
    tcsetattr(STDIN_FILENO, TCSANOW, &raw);
    atexit(RestoreTerminal);
  }
  for (int key = '.'; key != 'q' && key != EOF && key != terminal.c_cc[VINTR]; key = getchar()) {
    if (is_terminal) fputs("\033[H\033[J", stdout);
    Press(key);
    const int others = Draw();
    if (hero->look && others > 0) continue;
    puts(hero->look ? "You have won." : "You have died.");
    break;
  }
  statehive_close(world);
  free(saved.snapshot);
  return 0;
}
