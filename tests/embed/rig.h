// A world of the C library, with what tests need to drive it briefly. It uses only statehive.h.
#ifndef STATEHIVE_TESTS_EMBED_RIG_H_
#define STATEHIVE_TESTS_EMBED_RIG_H_

#include <gmock/gmock.h>
#include <statehive.h>

#include <fstream>
#include <sstream>
#include <string>
#include <vector>

namespace statehive {

using Lines = std::vector<std::string>;
using HandleList = std::vector<statehive_instance>;

MATCHER(IsOk, "") {
  *result_listener << statehive_message();
  return arg == STATEHIVE_OK;
}
MATCHER_P2(Fails, code, words, "") {
  *result_listener << statehive_message();
  return arg == code && std::string(statehive_message()).find(words) != std::string::npos;
}

inline std::string ReadTestFile(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(STATEHIVE_SOURCE_DIR "/" + path, std::ios::binary).rdbuf();
  return text.str();
}

class Rig {
 public:
  explicit Rig(const std::vector<statehive_node>& nodes = {}, bool record = false) {
    const statehive_options options{nodes.data(), nodes.size(), 10, record ? 1 : 0};
    EXPECT_THAT(statehive_open(&options, &world), IsOk());
  }
  explicit Rig(statehive_world* opened) : world(opened) {}
  Rig(const Rig&) = delete;
  Rig& operator=(const Rig&) = delete;
  ~Rig() { statehive_close(world); }

  statehive_name Name(const std::string& text) const {
    statehive_name name = 0;
    EXPECT_THAT(statehive_intern(world, text.c_str(), &name), IsOk());
    return name;
  }
  void Load(const std::string& text, const char* path = "npc.yaml") {
    const statehive_file file{path, text.data(), text.size(), 0};
    EXPECT_THAT(statehive_load(world, &file, 1, &definition), IsOk());
  }
  void LoadMachine(const std::string& name) {
    Load(ReadTestFile("tests/embed/machines/" + name + ".yaml"));
  }
  // Of the definition that was loaded last.
  statehive_instance Create(const std::string& id, void* user = nullptr) const {
    statehive_instance made = 0;
    EXPECT_THAT(statehive_create(world, definition, id.c_str(), nullptr, nullptr, user, &made),
                IsOk());
    return made;
  }
  HandleList CreateMany(int count, const std::string& prefix = "npc-") const {
    HandleList made;
    made.reserve(count);
    for (int number = 0; number < count; ++number)
      made.push_back(Create(prefix + std::to_string(number)));
    return made;
  }
  statehive_instance Find(const char* id) const {
    statehive_instance found = 0;
    EXPECT_THAT(statehive_find(world, id, &found), IsOk());
    return found;
  }
  statehive_code Send(statehive_instance to, const char* event, const char* data = nullptr) const {
    return statehive_send(world, to, Name(event), data);
  }
  statehive_code Control(int operation, statehive_instance instance) const {
    return statehive_control(world, operation, &instance, 1);
  }

  // Gives the outputs as lines such as "entered open", and keeps the frame's code.
  Lines Frame(int64_t microseconds = STATEHIVE_ONE_TICK,
              const std::vector<statehive_input>& inputs = {}) {
    code = statehive_frame(world, inputs.data(), inputs.size(), microseconds, &outputs, &count);
    return OutputLines();
  }
  Lines OutputLines() const {
    static constexpr const char* kKinds[] = {"entered", "exited",    "action",
                                             "started", "cancelled", "status",
                                             "created", "deleted",   "because"};
    Lines lines;
    for (size_t at = 0; at < count; ++at) {
      std::string& line = lines.emplace_back(kKinds[outputs[at].kind]);
      if (outputs[at].name != 0) line += std::string(" ") + statehive_text(world, outputs[at].name);
      if (outputs[at].text != nullptr) line += std::string(" ") + outputs[at].text;
    }
    return lines;
  }

  double Get(statehive_instance instance, const char* variable) const {
    double value = 0;
    EXPECT_THAT(statehive_get(world, Name(variable), &instance, 1, &value), IsOk());
    return value;
  }
  std::string Describe(statehive_instance instance) const {
    const char* json = nullptr;
    EXPECT_THAT(statehive_describe(world, instance, &json), IsOk());
    return json != nullptr ? json : "";
  }
  HandleList Select(const statehive_filter& filter = {}) const {
    size_t matches = 0;
    EXPECT_THAT(statehive_select(world, &filter, nullptr, 0, &matches), IsOk());
    HandleList found(matches);
    statehive_select(world, &filter, found.data(), found.size(), &matches);
    return found;
  }
  std::string Export(const statehive_filter& filter = {}) const {
    const void* bytes = nullptr;
    size_t size = 0;
    EXPECT_THAT(statehive_export(world, &filter, &bytes, &size), IsOk());
    return {static_cast<const char*>(bytes), size};
  }
  statehive_code Import(const std::string& snapshot) const {
    return statehive_import(world, snapshot.data(), snapshot.size());
  }

  statehive_world* world = nullptr;
  statehive_name definition = 0;
  statehive_code code = STATEHIVE_OK;
  const statehive_output* outputs = nullptr;
  size_t count = 0;
};

}  // namespace statehive

#endif  // STATEHIVE_TESTS_EMBED_RIG_H_
