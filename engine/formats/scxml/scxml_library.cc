#include "engine/formats/scxml/scxml_library.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "engine/base/text.h"
#include "engine/formats/scxml/scxml_chart.h"
#include "engine/formats/scxml/scxml_references.h"
#include "engine/formats/scxml/scxml_schema.h"

namespace statehive {
namespace {

constexpr int kMaxInvokeDepth = 8;

}  // namespace

absl::StatusOr<LoadedDefinition> ScxmlLibrary::Load(const SourceFile& file,
                                                    const std::vector<NativeFile>& with_files) {
  MachineBuilder builder(nodes_);
  NativeReader::Keys keys = BindingKeys();
  keys.insert(keys.end(), {"code", "verify"});
  VerifySpec verify;
  ReadWithFiles(with_files, builder, sources_, bindings_, keys);
  for (const NativeFile& with_file : with_files) {
    NativeReader reader(builder, with_file.path, sources_);
    ReadVerifySpec(reader, with_file.root, /*in_scenario=*/false, verify);
    stand_ins_.Read(reader, with_file.root.Find("code"));
    if (with_file.root.Find("nodes") == nullptr && with_file.root.Find("main") == nullptr) continue;
    builder.diagnostics().Warn({with_file.path, 1, 1},
                               "`nodes` and `main` have no effect on an SCXML chart");
  }
  const XmlElement* root = RootOf(file, builder.diagnostics());
  if (root == nullptr) return builder.diagnostics().status();
  LoadedDefinition loaded{std::string(root->Get("name")),
                          ReadScxmlChart(*root, /*is_child=*/false, builder, *this)};
  if (loaded.machine == nullptr) return builder.diagnostics().status();
  loaded.verify = std::move(verify);
  stand_ins_.WarnOfUnused(builder.diagnostics());
  loaded.warnings = builder.diagnostics().warnings();
  return loaded;
}

const XmlElement* ScxmlLibrary::RootOf(const SourceFile& file, Diagnostics& diagnostics) {
  const auto [entry, is_new] = documents_.try_emplace(&file);
  XmlDocument& document = entry->second;
  if (is_new) document = ReadXml(file, diagnostics);
  if (is_new && diagnostics.ok() && sources_.ReadsScxmlIncludes())
    includes_.Expand(file, document.root, diagnostics);
  if (is_new && diagnostics.ok()) CheckScxml(document.root, bindings_, sources_, diagnostics);
  if (is_new && !diagnostics.ok()) document = {};
  if (document.nodes != nullptr) return &document.root;
  if (diagnostics.ok()) diagnostics.Error({file.path, 1, 1}, "this file did not load");
  return nullptr;
}

std::shared_ptr<const Machine> ScxmlLibrary::ChildOf(const XmlElement& root,
                                                     Diagnostics& diagnostics) {
  if (!diagnostics.ok()) return nullptr;
  if (const auto known = children_.find(&root); known != children_.end()) return known->second;
  if (depth_ == kMaxInvokeDepth) {
    diagnostics.Error(root.location,
                      absl::StrCat("charts are nested deeper than the limit of ", kMaxInvokeDepth));
    return nullptr;
  }
  MachineBuilder builder(nodes_);
  ++depth_;
  std::shared_ptr<const Machine> machine = ReadScxmlChart(root, /*is_child=*/true, builder, *this);
  --depth_;
  diagnostics.Merge(builder.diagnostics());
  if (machine != nullptr) children_[&root] = machine;
  return machine;
}

std::shared_ptr<const Machine> ScxmlLibrary::ChildInFile(absl::string_view source,
                                                         const Location& where,
                                                         Diagnostics& diagnostics) {
  const SourceFile* file = sources_.Find(PathOfUri(source), where, diagnostics);
  if (file == nullptr) return nullptr;
  if (std::ranges::count(sources_.open, file) > 0) {
    diagnostics.Error(
        where, absl::StrCat(Quote(file->path), " would invoke itself; files cannot be recursive"));
    return nullptr;
  }
  if (!IsScxmlFile(*file)) {
    diagnostics.Error(
        where,
        absl::StrCat(Quote(file->path), " is not SCXML, and an SCXML chart invokes no other kind"));
    return nullptr;
  }
  const XmlElement* root = RootOf(*file, diagnostics);
  if (root == nullptr) return nullptr;
  sources_.open.push_back(file);
  std::shared_ptr<const Machine> machine = ChildOf(*root, diagnostics);
  sources_.open.pop_back();
  return machine;
}

bool ScxmlLibrary::MayInvoke(absl::string_view source, const Location& where) const {
  Diagnostics ignored;
  const SourceFile* file = sources_.Find(PathOfUri(source), where, ignored);
  return file != nullptr && std::ranges::count(sources_.open, file) == 0;
}

Source ScxmlLibrary::ReadText(const XmlElement& element, Diagnostics& diagnostics) {
  const absl::string_view path = PathOfUri(element.Get("src"));
  Diagnostics ignored;
  if ((!HasPartSuffix(path) || absl::StrContains(path, "://")) &&
      sources_.Find(path, element.location, ignored) == nullptr) {
    diagnostics.Error(element.location,
                      absl::StrCat(Quote(path), " is not a local .js, .json, .txt or .xml file",
                                   StandIns::Advice(element.Get("src"))));
    return {};
  }
  const SourceFile* file = sources_.Find(path, element.location, diagnostics);
  if (file == nullptr || !sources_.Count(1, file->bytes.size(), element.location, diagnostics))
    return {};
  if (IsValidUtf8(file->bytes))
    return {std::string(absl::StripPrefix(file->bytes, "\xEF\xBB\xBF")), {file->path, 1, 1}};
  diagnostics.Error(element.location,
                    absl::StrCat(Quote(file->path), " is not UTF-8; save it as UTF-8"));
  return {};
}

}  // namespace statehive
