#include "engine/value/bytes.h"

#include <algorithm>

#include "engine/value/value_codec.h"

namespace statehive {

void ByteWriter::Clear() {
  constexpr size_t kBytesWorthKeeping = 4 << 20;
  size_ = 0;
  if (buffer_.size() > kBytesWorthKeeping) buffer_ = std::string();
}

void ByteWriter::Grow(size_t count) { buffer_.resize(std::max(2 * buffer_.size(), size_ + count)); }

void ByteWriter::EncodeData(const Value& value) {
  if (value.is_number()) return Keep(PutNumber(Room(kMaxNumberBytes), value.number()));
  scratch_.clear();
  EncodeValue(value, scratch_);
  Raw(scratch_);
}

void ByteWriter::WidenLength(size_t begin) {
  const size_t length = size_ - begin;
  char prefix[kMaxVarintBytes];
  const size_t extra = PutVarint(prefix, length) - prefix - 1;
  Room(extra);
  std::memmove(buffer_.data() + begin + extra, buffer_.data() + begin, length);
  std::memcpy(buffer_.data() + begin - 1, prefix, extra + 1);
  size_ += extra;
}

Value ByteReader::Data() {
  Value value;
  if (!DecodeValue(rest_, value)) Reject();
  return value;
}

}  // namespace statehive
