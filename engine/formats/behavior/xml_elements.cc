#include "engine/formats/behavior/xml_elements.h"

#include <algorithm>
#include <pugixml.hpp>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/formats/document/xml_document.h"
#include "engine/row/limits.h"

namespace statehive {
namespace {

constexpr size_t kMaxAttributes = 1000;

class XmlFileReader {
 public:
  XmlFileReader(const SourceFile& file, Diagnostics& diagnostics)
      : path_(file.path), diagnostics_(diagnostics), lines_(file.bytes) {
    // BehaviorTree.CPP ignores encodings, so real files have comments in any encoding.
    absl::StatusOr<std::string> converted = absl::UnknownError("");
    if (!IsValidUtf8(file.bytes)) converted = XmlAsUtf8(file.bytes);
    text_ = converted.value_or(file.bytes);
    parsed_ = document_.load_buffer(text_.data(), text_.size(), kXmlParseOptions,
                                    converted.ok() ? pugi::encoding_utf8 : pugi::encoding_auto);
    // If pugixml converted from UTF-16, its offsets count UTF-8. Dropping NULs approximates that.
    std::erase(text_, '\0');
    lines_ = LineCounter(text_);
  }

  TreeElement Read() {
    if (!parsed_) {
      diagnostics_.Error(At(parsed_.offset),
                         absl::StrCat("this is not well-formed XML: ",
                                      absl::AsciiStrToLower(parsed_.description())));
      return {};
    }
    WarnOfUnreadXml(document_, {path_, 1, 1}, diagnostics_);
    return ReadElement(document_.document_element(), 0);
  }

 private:
  Location At(ptrdiff_t offset) {
    const auto [line, column] = lines_.At(std::max<ptrdiff_t>(offset, 0));
    return {path_, line, column};
  }

  std::string Checked(absl::string_view text, size_t limit, const Location& location) {
    if (!IsValidUtf8(text)) {
      diagnostics_.Error(location,
                         absl::StrCat(Quote(text), " is not UTF-8; save the file as UTF-8"));
    } else if (text.size() > limit) {
      diagnostics_.Error(
          location, absl::StrCat(Quote(text), " is longer than the limit of ", limit, " bytes"));
    }
    return std::string(text);
  }

  TreeElement ReadElement(pugi::xml_node node, int depth) {
    TreeElement element{.location = At(node.offset_debug() - 1)};
    const Location& location = element.location;
    element.type = Checked(node.name(), kMaxNameBytes, location);
    for (const pugi::xml_attribute attribute : node.attributes()) {
      const std::string name = Checked(attribute.name(), kMaxNameBytes, location);
      if (element.Find(name) != nullptr) {
        diagnostics_.Error(location, absl::StrCat(Quote(name), " is given twice; remove one"));
      } else if (element.attributes.size() == kMaxAttributes) {
        diagnostics_.Error(
            location, absl::StrCat("this has more attributes than the limit of ", kMaxAttributes));
        break;
      }
      const size_t limit = name == "ID" || name == "name" ? kMaxNameBytes : kMaxValueBytes;
      element.attributes.push_back({name, Checked(attribute.value(), limit, location), location});
    }
    if (depth > kMaxTreeDepth + 1) {
      diagnostics_.Error(location,
                         absl::StrCat("nodes are nested deeper than the limit of ", kMaxTreeDepth));
      return element;
    }
    for (const pugi::xml_node child : node.children()) {
      if (child.type() == pugi::node_element) {
        element.children.push_back(ReadElement(child, depth + 1));
      } else if (!absl::EndsWith(element.type, "_port") && element.type != "description") {
        diagnostics_.Warn(
            location, absl::StrCat("the text ", Quote(absl::StripAsciiWhitespace(child.value())),
                                   " is ignored"));
      }
    }
    return element;
  }

  absl::string_view path_;
  Diagnostics& diagnostics_;
  std::string text_;
  LineCounter lines_;
  pugi::xml_document document_;
  pugi::xml_parse_result parsed_;
};

}  // namespace

TreeElement ReadTreeElements(const SourceFile& file, Diagnostics& diagnostics) {
  return XmlFileReader(file, diagnostics).Read();
}

}  // namespace statehive
