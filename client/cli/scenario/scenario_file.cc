#include "client/cli/scenario/scenario_file.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/cli/scenario/expectations.h"
#include "engine/base/text.h"
#include "engine/formats/native/native_reader.h"
#include "engine/formats/source_set.h"
#include "engine/step/event_data.h"
#include "engine/value/json.h"

namespace statehive::cli {
namespace {

constexpr int kMaxScenarioTickRate = 1000;

// For each ScenarioStep::Verb, in order: its key, then the other keys that its step may have.
const std::vector<NativeReader::Keys> kVerbKeys = {
    {"create", "definition", "vars", "seed", "expect"},
    {"send", "data", "from", "source", "sequence", "id", "expect"},
    {"set", "id", "expect"},
    {"tag", "for", "id", "expect"},
    {"claim", "for", "nth", "id", "expect"},
    {"complete", "output", "nth", "id", "expect"},
    {"fail", "output", "noRetry", "nth", "id", "expect"},
    {"control", "reason", "id", "expect"},
    {"advance", "id", "expect"},
    {"tick", "id", "expect"},
    {"fire", "expect"},
    {"deliver", "id", "expect"},
    {"expect", "id"},
};

// Uses the reader of definitions, so that both kinds of file have the same rules and messages.
class ScenarioReader {
 public:
  explicit ScenarioReader(absl::string_view path) : path_(path) {}

  absl::StatusOr<ScenarioFile> Read(const DocumentNode& root) {
    ScenarioFile file{std::string(path_)};
    if (root.Find("definition") == nullptr && root.Find("scenarios") == nullptr) {
      reader_.Error(root, "this is not a scenario file, which has `definition` and `scenarios`");
      return builder_.diagnostics().status();
    }
    reader_.CheckMap(root, "a scenario file",
                     {"definition", "scenarios", "setup", "tickRate", "startTime", "alone",
                      "byHand", "files", "verify", "$schema"});
    for (const DocumentNode& item : NativeReader::Items(root.Find("definition"))) {
      file.definitions.push_back(ReadUse(item, root.Find("files")));
    }
    if (file.definitions.empty()) {
      reader_.Error(root, "a scenario file needs `definition`, the path of what it tests");
    }
    if (const DocumentNode* rate = root.Find("tickRate")) {
      file.tick_rate = WholeNumber(*rate, 1, kMaxScenarioTickRate);
    }
    if (const DocumentNode* start = root.Find("startTime")) file.start_time = Date(*start);
    file.alone = reader_.Flag(root.Find("alone"));
    by_hand_ = file.by_hand = reader_.Flag(root.Find("byHand"));
    ReadVerifySpec(reader_, root, /*in_scenario=*/true, file.verify);
    if (const DocumentNode* setup = root.Find("setup")) file.setup = ReadSteps(*setup);
    for (const DocumentNode& entry : reader_.Entries(root.Find("scenarios"))) {
      file.scenarios.push_back(
          {reader_.KeyName(entry), {entry.key_line, entry.key_column}, ReadSteps(entry)});
    }
    if (file.scenarios.empty() && root.Find("verify") == nullptr && builder_.diagnostics().ok()) {
      reader_.Error(root, "a scenario file needs `scenarios`, a map of names to lists of steps");
    }
    if (!builder_.diagnostics().ok()) return builder_.diagnostics().status();
    return file;
  }

 private:
  using Verb = ScenarioStep::Verb;

  template <typename Integer>
  Integer WholeNumber(const DocumentNode& node, Integer min, Integer max) {
    Integer number = 0;
    if (absl::SimpleAtoi(node.text, &number) && number >= min && number <= max) return number;
    reader_.Error(node,
                  absl::StrCat(Quote(node.key), " is a whole number from ", min, " to ", max));
    return min;
  }

  Micros Date(const DocumentNode& node) {
    const absl::StatusOr<absl::Time> time = ParseDate(node.text, absl::UTCTimeZone());
    if (!time.ok()) reader_.Error(node, time.status().message());
    if (time.ok() && *time < absl::UnixEpoch()) reader_.Error(node, "the clock starts in 1970");
    return time.ok() ? absl::ToUnixMicros(*time) : 0;
  }

  void ReadSequence(const DocumentNode& node, ScenarioStep& step) {
    step.source = NameOr(node.Find("source"));
    const DocumentNode* sequence = node.Find("sequence");
    if (step.source.empty() != (sequence == nullptr))
      reader_.Error(node, "`source` and `sequence` go together");
    if (sequence != nullptr) step.sequence = WholeNumber<int64_t>(*sequence, 0, INT64_MAX);
  }

  std::string NameOr(const DocumentNode* node) {
    return node == nullptr ? "" : reader_.Name(*node);
  }

  Value ObjectOrUnset(const DocumentNode* node) {
    if (node == nullptr) return {};
    if (node->kind == DocumentNode::Kind::kMap) return reader_.Literal(*node);
    reader_.Error(*node, absl::StrCat(Quote(node->key), " takes a map, such as {hp: 10}"));
    return {};
  }

  // Empty unless `files` has the main file. It then gets all of them, since it may include any.
  DefinitionSource HeldFiles(const DocumentNode* files, const std::string& main,
                             const DocumentNode* with) {
    DefinitionSource source;
    if (files == nullptr || files->Find(main) == nullptr) return source;
    for (const DocumentNode& name : NativeReader::Items(with)) {
      const DocumentNode* text = files->Find(name.text);
      if (text == nullptr) reader_.Error(name, absl::StrCat("`files` lacks ", Quote(name.text)));
      if (text != nullptr) source.with_files.push_back({name.text, text->text});
    }
    for (const DocumentNode& entry : reader_.Entries(files)) {
      if (std::ranges::count(source.with_files, entry.key, &SourceFile::path) > 0) continue;
      source.files.insert(entry.key == main ? source.files.begin() : source.files.end(),
                          {entry.key, entry.text});
    }
    return source;
  }

  ScenarioFile::Use ReadUse(const DocumentNode& node, const DocumentNode* files) {
    const DocumentNode* path = &node;
    if (node.kind == DocumentNode::Kind::kMap) {
      reader_.CheckMap(node, "a definition to test", {"file", "with", "name"});
      path = node.Find("file");
    }
    if (path == nullptr) {
      reader_.Error(node, "a definition to test needs `file`");
      return {};
    }
    ScenarioFile::Use use{.name = NameOr(node.Find("name")),
                          .path = ResolvePath(path_, reader_.Name(*path)),
                          .place = {node.line, node.column},
                          .held = HeldFiles(files, path->text, node.Find("with"))};
    for (const DocumentNode& with : NativeReader::Items(node.Find("with"))) {
      use.with_paths.push_back(ResolvePath(path_, reader_.Name(with)));
    }
    return use;
  }

  std::vector<ScenarioStep> ReadSteps(const DocumentNode& list) {
    std::vector<ScenarioStep> steps;
    if (list.kind != DocumentNode::Kind::kList || list.children.empty()) {
      reader_.Error(
          list, absl::StrCat(Quote(list.key), " takes a list of steps, each starting with a dash"));
      return steps;
    }
    for (const DocumentNode& node : list.children) {
      if (!builder_.diagnostics().full()) steps.push_back(ReadStep(node));
    }
    return steps;
  }

  ScenarioStep ReadStep(const DocumentNode& node) {
    const auto keys = std::ranges::find_if(kVerbKeys, [&](const NativeReader::Keys& verb) {
      return node.Find(verb.front()) != nullptr;
    });
    ScenarioStep step{.verb = static_cast<Verb>(keys - kVerbKeys.begin()),
                      .place = {node.line, node.column}};
    if (keys == kVerbKeys.end() || step.verb == Verb::kOnlyExpect) {
      if (!CheckStepWithoutCommand(node)) return step;
    } else if (HasOneCommand(node, keys->front())) {
      NativeReader::Keys known = *keys;
      known.emplace_back("chance");
      reader_.CheckMap(node, absl::StrCat("a step with `", keys->front(), "`"), known);
      ReadChances(node.Find("chance"), step);
      ReadCommand(node, *node.Find(keys->front()), step);
    }
    if (step.verb != Verb::kCreate && step.verb != Verb::kFire) step.id = NameOr(node.Find("id"));
    if (const DocumentNode* expect = node.Find("expect")) ReadExpect(*expect, step);
    return step;
  }

  void ReadChances(const DocumentNode* list, ScenarioStep& step) {
    for (const DocumentNode& item : NativeReader::Items(list)) {
      double& chance = step.chances.emplace_back();
      if (!absl::SimpleAtod(item.text, &chance) || !(chance >= 0))
        reader_.Error(item, "`chance` takes a list of numbers from 0 up");
    }
  }

  static NativeReader::Keys Verbs() {
    NativeReader::Keys verbs;
    for (const NativeReader::Keys& keys : kVerbKeys) verbs.push_back(keys.front());
    return verbs;
  }

  bool CheckStepWithoutCommand(const DocumentNode& node) {
    NativeReader::Keys keys = Verbs();
    keys.emplace_back("id");
    if (node.kind == DocumentNode::Kind::kMap) reader_.CheckMap(node, "a step", keys);
    if (node.Find("expect") != nullptr) return true;
    if (node.kind != DocumentNode::Kind::kMap || builder_.diagnostics().ok()) {
      reader_.Error(node, absl::StrCat("a step is a map such as `send: open`, with one of ",
                                       absl::StrJoin(Verbs(), ", ")));
    }
    return false;
  }

  bool HasOneCommand(const DocumentNode& node, absl::string_view verb) {
    for (const std::string& other : Verbs()) {
      if (other == verb || other == "expect" || node.Find(other) == nullptr) continue;
      reader_.Error(node, absl::StrCat("this step has both `", verb, "` and `", other,
                                       "`; start each step with a dash"));
      return false;
    }
    return true;
  }

  void ReadCommand(const DocumentNode& node, const DocumentNode& head, ScenarioStep& step) {
    const bool is_scalar = head.kind == DocumentNode::Kind::kScalar;
    step.text = absl::StrCat(head.key, ": ", is_scalar ? head.text : ToJson(reader_.Literal(head)));
    if (const DocumentNode* nth = node.Find("nth")) step.nth = WholeNumber(*nth, 1, INT32_MAX);
    switch (step.verb) {
      case Verb::kCreate:
        step.id = reader_.Name(head);
        step.name = NameOr(node.Find("definition"));
        step.data = ObjectOrUnset(node.Find("vars"));
        if (const DocumentNode* seed = node.Find("seed")) {
          using Limits = std::numeric_limits<int64_t>;
          step.seed = WholeNumber(*seed, Limits::min(), Limits::max());
        }
        break;
      case Verb::kSend:
      case Verb::kComplete:
      case Verb::kFail:
        step.name = reader_.Name(head);
        if (const DocumentNode* data = node.Find(step.verb == Verb::kSend ? "data" : "output")) {
          step.data = WrapEventData(reader_.Literal(*data));
        }
        ReadSequence(node, step);
        step.sender = NameOr(node.Find("from"));
        step.no_retry = reader_.Flag(node.Find("noRetry"));
        break;
      case Verb::kSet:
        step.data = ObjectOrUnset(&head);
        break;
      case Verb::kTag:
        step.data = ReadTagChanges(head);
        if (const DocumentNode* duration = node.Find("for"))
          step.duration = reader_.Duration(*duration);
        break;
      case Verb::kClaim:
        step.name = reader_.Name(head);
        step.duration = node.Find("for") != nullptr ? reader_.Duration(*node.Find("for"))
                                                    : Command::Extras().lease;
        break;
      case Verb::kControl:
        step.control = ReadControl(head);
        step.name = node.Find("reason") != nullptr ? node.Find("reason")->text : "";
        break;
      case Verb::kAdvance:
        if (LooksLikeDate(head.text)) step.date = head.text;
        step.duration = step.date.empty() ? reader_.Duration(head) : Date(head);
        break;
      case Verb::kTick:
        step.ticks = WholeNumber(head, 1, std::numeric_limits<int>::max());
        break;
      case Verb::kFire:
      case Verb::kDeliver:
        (step.verb == Verb::kFire ? step.id : step.sender) = reader_.Name(head);
        if (!by_hand_) reader_.Error(node, absl::StrCat("`", head.key, "` needs `byHand: true`"));
        break;
      case Verb::kOnlyExpect:
        break;
    }
  }

  Control ReadControl(const DocumentNode& node) {
    constexpr Control kControls[] = {Control::kPause, Control::kResume, Control::kStop,
                                     Control::kRestart, Control::kDelete};
    NativeReader::Keys words;
    for (const Control control : kControls) words.emplace_back(ControlName(control));
    return kControls[reader_.Choice(&node, words)];
  }

  Value ReadTagChanges(const DocumentNode& list) {
    constexpr absl::string_view kHelp =
        "`tag` takes +NAME to add and -NAME to remove, or a list such as [+Poison, -Swim]";
    std::vector<std::string> words;
    for (const DocumentNode& item : NativeReader::Items(&list)) words.push_back(item.text);
    const std::optional<Value> changes = ToTagChanges(words);
    if (!changes.has_value()) reader_.Error(list, kHelp);
    return changes.value_or(Value());
  }

  void ReadExpect(const DocumentNode& expect, ScenarioStep& step) {
    if (NativeReader::Items(&expect).empty()) {
      reader_.Error(expect, "`expect` is empty; write such as {state: open}");
    }
    for (const DocumentNode& map : NativeReader::Items(&expect)) {
      for (Expectation& expectation : ReadExpectations(reader_, map)) {
        step.expectations.push_back(std::move(expectation));
      }
    }
  }

  absl::string_view path_;
  bool by_hand_ = false;
  const NodeRegistry no_nodes_;
  const DefinitionSource itself_{{{std::string(path_)}}};  // A scenario file includes no others.
  MachineBuilder builder_{no_nodes_};
  SourceSet sources_{itself_};
  NativeReader reader_{builder_, path_, sources_};
};

}  // namespace

std::string ScenarioFile::Where(LineAndColumn place) const {
  return absl::StrCat(path, ":", place.line, ":", place.column);
}

bool IsScenarioFile(const SourceFile& file) {
  if (IsXmlPath(file.path) || !HasDefinitionSuffix(file.path)) return false;
  const absl::StatusOr<DocumentNode> root = ReadDocument(file);
  return root.ok() && root->Find("definition") != nullptr && root->Find("states") == nullptr;
}

absl::StatusOr<ScenarioFile> ReadScenarioFile(const SourceFile& file) {
  const absl::StatusOr<DocumentNode> root = ReadDocument(file);
  if (!root.ok()) return root.status();
  return ScenarioReader(file.path).Read(*root);
}

}  // namespace statehive::cli
