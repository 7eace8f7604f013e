#include "server/journal/store_header.h"

#include <optional>

#include "absl/random/random.h"
#include "absl/strings/str_cat.h"
#include "engine/instances/options.h"
#include "engine/value/bytes.h"

namespace statehive {
namespace {

constexpr absl::string_view kIdHashName = "xxh3-64";

}  // namespace

StoreHeader StoreHeader::Make(int shard_count) {
  return {absl::Uniform<uint64_t>(absl::BitGen()), shard_count};
}

Blob StoreHeader::ToBlob(uint64_t format) const {
  ByteWriter out;
  out.Varint(format);
  out.Word(store_id);
  out.Varint(shard_count);
  out.Text(kIdHashName);
  return {std::string(kKey), out.ToString()};
}

absl::StatusOr<StoreHeader> StoreHeader::Decode(absl::string_view bytes) {
  ByteReader in(bytes);
  if (const uint64_t version = in.Varint(); version > kFormatVersion) {
    return absl::FailedPreconditionError(absl::StrCat("the data is in format ", version,
                                                      ", of a newer release; this one reads up to "
                                                      "format ",
                                                      kFormatVersion, ", so upgrade the server"));
  }
  const StoreHeader header{in.Word(), in.Below(kMaxShards + 1)};
  const bool hash_is_known = in.Text() == kIdHashName;
  if (!in.ok() || !hash_is_known || header.shard_count == 0) {
    return absl::DataLossError("the store's header is damaged");
  }
  return header;
}

absl::StatusOr<std::optional<std::string>> ReadBlob(Store& store, absl::string_view key) {
  // An exact match sorts first among the keys with this prefix.
  absl::StatusOr<std::optional<Blob>> first = ReadNextBlob(store, key, std::string(key));
  if (!first.ok()) return first.status();
  std::optional<Blob>& blob = *first;
  if (!blob.has_value() || blob->key != key) return std::nullopt;
  return std::move(blob->bytes);
}

absl::StatusOr<std::optional<Blob>> ReadNextBlob(Store& store, absl::string_view prefix,
                                                 std::string from) {
  std::optional<Blob> found;
  absl::Status read = store.ReadBlobsFrom(prefix, std::move(from),
                                          [&](absl::string_view key, absl::string_view bytes) {
                                            found = {std::string(key), std::string(bytes)};
                                            return absl::AlreadyExistsError("");
                                          });
  if (!read.ok() && !absl::IsAlreadyExists(read)) return read;
  return found;
}

absl::StatusOr<std::vector<Blob>> ReadAllBlobs(Store& store, absl::string_view prefix) {
  std::vector<Blob> blobs;
  absl::Status read = store.ReadBlobs(prefix, [&](absl::string_view key, absl::string_view bytes) {
    blobs.push_back({std::string(key), std::string(bytes)});
    return absl::OkStatus();
  });
  if (!read.ok()) return read;
  return blobs;
}

absl::StatusOr<bool> IsEmpty(Store& store) {
  absl::Status blobs = store.ReadBlobs(
      "", [](absl::string_view, absl::string_view) { return absl::AlreadyExistsError(""); });
  if (absl::IsAlreadyExists(blobs)) return false;
  if (!blobs.ok()) return blobs;
  const absl::StatusOr<std::vector<JournalEntry>> entries = store.ReadJournal(0, 1);
  if (!entries.ok()) return entries.status();
  return entries->empty();
}

absl::StatusOr<StoreHeader> ReadHeader(Store& store, int shard_count_if_new) {
  const absl::StatusOr<std::optional<std::string>> found = ReadBlob(store, StoreHeader::kKey);
  if (!found.ok()) return found.status();
  if (found->has_value()) return StoreHeader::Decode(**found);
  const absl::StatusOr<bool> empty = IsEmpty(store);
  if (!empty.ok()) return empty.status();
  if (*empty) return StoreHeader::Make(shard_count_if_new);
  return absl::DataLossError(
      "the store has data but no header, as after a restore that did not finish; restore again "
      "into an empty one");
}

}  // namespace statehive
