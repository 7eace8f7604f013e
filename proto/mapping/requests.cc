#include "proto/mapping/requests.h"

#include <utility>

#include "proto/mapping/values.h"

namespace statehive {
namespace {

std::vector<SourceFile> ToFiles(const google::protobuf::RepeatedPtrField<v1::SourceFile>& files) {
  std::vector<SourceFile> converted;
  for (const v1::SourceFile& file : files) {
    converted.push_back({file.path(), file.has_text() ? file.text() : file.data()});
  }
  return converted;
}

}  // namespace

absl::StatusOr<Filter> ToFilter(const v1::Filter& filter) {
  const absl::StatusOr<Micros> no_transition_for = ToMicros(filter.no_transition_for());
  if (!no_transition_for.ok()) return no_transition_for.status();
  const absl::StatusOr<Micros> in_state_for = ToMicros(filter.in_state_for());
  if (!in_state_for.ok()) return in_state_for.status();
  if (!v1::RunStatus_IsValid(filter.status())) {
    return absl::InvalidArgumentError("the filter's status is none of those in RunStatus");
  }
  return Filter{.definition = filter.definition(),
                .version = filter.version(),
                .ids = {filter.ids().begin(), filter.ids().end()},
                .id_prefix = filter.id_prefix(),
                .state = filter.state(),
                .with_tags = {filter.with_tags().begin(), filter.with_tags().end()},
                .without_tags = {filter.without_tags().begin(), filter.without_tags().end()},
                .status = static_cast<RunStatus>(filter.status()),
                .task = filter.task(),
                .where = filter.where(),
                .no_transition_for = *no_transition_for,
                .in_state_for = *in_state_for,
                .parent = filter.parent()};
}

DefinitionSource ToSource(const v1::PutDefinitionRequest& request) {
  return {ToFiles(request.files()), ToFiles(request.with_files())};
}

}  // namespace statehive
