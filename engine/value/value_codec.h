// The stored form of a value. Journals hold it, so a tag never changes its meaning.
//
// A value is a tag byte and then what the tag calls for. A varint has seven bits a byte, lowest
// first, with the top bit set on all but the last byte, and is at most 32 bits.
//
//   0  undefined      4  a whole number from 0 to 2^32 - 1: a varint
//   1  null           5  the negative of such a number, -0 included: a varint
//   2  false          6  any other number: 8 bytes of IEEE 754, lowest first
//   3  true           7  a string: a varint size, then that many bytes of UTF-8
//                     8  an array: a varint count, then the items
//                     9  an object: a varint count, then each key (as 7, without the tag) and value
#ifndef STATEHIVE_ENGINE_VALUE_VALUE_CODEC_H_
#define STATEHIVE_ENGINE_VALUE_VALUE_CODEC_H_

#include <string>

#include "absl/strings/string_view.h"
#include "engine/value/value.h"

namespace statehive {

// Deeper than kMaxValueDepth, since stored records wrap values in arrays of their own.
inline constexpr int kMaxEncodedDepth = kMaxValueDepth + 8;

// Writes a number at `out`, and gives the new end.
inline constexpr size_t kMaxNumberBytes = 9;
char* PutNumber(char* out, double number);
// Appends to `out`.
void EncodeValue(const Value& value, std::string& out);
// Takes one value off the front of `in`. False if that is damaged or cut short.
bool DecodeValue(absl::string_view& in, Value& out);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_VALUE_VALUE_CODEC_H_
