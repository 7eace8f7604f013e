/* Loads definitions, imports a snapshot, plays ten seconds, and exports the world again:
 *
 *   traveller SNAPSHOT_IN SNAPSHOT_OUT DEFINITION...
 */
#include <statehive.h>
#include <stdio.h>
#include <stdlib.h>

static char bytes[1 << 16];

static void Require(statehive_code code) {
  if (code == STATEHIVE_OK) return;
  fprintf(stderr, "%s\n", statehive_message());
  exit(1);
}

static size_t Read(const char* path) {
  FILE* in = fopen(path, "rb");
  if (in == NULL) abort();
  const size_t size = fread(bytes, 1, sizeof bytes, in);
  fclose(in);
  return size;
}

int main(int argc, char** argv) {
  statehive_world* world;
  statehive_name definition;
  const statehive_output* outputs;
  const void* snapshot;
  size_t size;
  Require(statehive_open(NULL, &world));
  for (int at = 3; at < argc; ++at) {
    const statehive_file file = {"npc.yaml", bytes, Read(argv[at]), 0};
    Require(statehive_load(world, &file, 1, &definition));
  }
  Require(statehive_import(world, bytes, Read(argv[1])));
  Require(statehive_frame(world, NULL, 0, 10000000, &outputs, &size));
  for (size_t at = 0; at < size; ++at) puts(statehive_text(world, outputs[at].name));
  Require(statehive_export(world, NULL, &snapshot, &size));
  FILE* out = fopen(argv[2], "wb");
  if (out == NULL || fwrite(snapshot, 1, size, out) != size || fclose(out) != 0) abort();
  statehive_close(world);
  return 0;
}
