#include "engine/formats/document/xml_document.h"

#ifndef _WIN32
#include <iconv.h>
#endif

#include <algorithm>
#include <sstream>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "engine/base/text.h"
#include "engine/formats/document/document_builder.h"

namespace statehive {
namespace {

constexpr absl::string_view kUtf8Mark = "\xEF\xBB\xBF";

// The byte order mark decides, or else the XML declaration.
std::string EncodingOfXml(absl::string_view bytes) {
  if (absl::StartsWith(bytes, "\xFF\xFE") || absl::StartsWith(bytes, "\xFE\xFF")) return "UTF-16";
  if (absl::StartsWith(bytes, absl::string_view("<\0", 2))) return "UTF-16LE";
  if (absl::StartsWith(bytes, absl::string_view("\0<", 2))) return "UTF-16BE";
  if (!absl::StartsWith(bytes, "<?xml")) return "UTF-8";
  absl::string_view rest = bytes.substr(0, bytes.find("?>"));
  const size_t quote = rest.find_first_of("\"'", rest.find("encoding"));
  if (quote == absl::string_view::npos) return "UTF-8";
  rest.remove_prefix(quote + 1);
  return std::string(rest.substr(0, rest.find_first_of("\"'/")));
}

class XmlElementReader {
 public:
  XmlElementReader(absl::string_view path, absl::string_view text, Diagnostics& diagnostics)
      : path_(path), lines_(text), diagnostics_(diagnostics) {}

  Location At(ptrdiff_t offset) {
    const auto [line, column] = lines_.At(std::max<ptrdiff_t>(offset, 0));
    return {path_, line, column};
  }

  XmlElement Read(pugi::xml_node node, int depth) {
    XmlElement element{.name = node.name(), .location = At(node.offset_debug() - 1), .node = node};
    element.text_location = element.location;
    if (depth > kMaxXmlDepth) {
      diagnostics_.Error(
          element.location,
          absl::StrCat("elements are nested deeper than the limit of ", kMaxXmlDepth));
      return element;
    }
    const std::vector<absl::string_view> declared = ReadAttributes(element);
    absl::string_view prefix;
    if (const size_t colon = element.name.find(':'); colon != absl::string_view::npos) {
      prefix = element.name.substr(0, colon);
      element.name.remove_prefix(colon + 1);
    }
    // Some editors leave a prefix undeclared. The prefix itself then serves as the namespace.
    element.name_space = name_spaces_[prefix].empty() ? prefix : name_spaces_[prefix].back();
    for (const pugi::xml_node child : node.children()) {
      if (child.type() == pugi::node_element) {
        element.children.push_back(Read(child, depth + 1));
        continue;
      }
      if (element.text.empty()) element.text_location = At(child.offset_debug());
      element.text += child.value();
    }
    CheckCharacters(element.text, element);
    for (const absl::string_view ended : declared) name_spaces_[ended].pop_back();
    return element;
  }

 private:
  // Checks the attributes, and returns the namespace prefixes that they declare.
  std::vector<absl::string_view> ReadAttributes(const XmlElement& element) {
    std::vector<absl::string_view> declared;
    absl::flat_hash_set<absl::string_view> seen;
    for (const pugi::xml_attribute attribute : element.node.attributes()) {
      absl::string_view name = attribute.name();
      if (!seen.insert(name).second) {
        diagnostics_.Error(element.location,
                           absl::StrCat(Quote(name), " is given twice; remove one"));
      }
      CheckCharacters(attribute.value(), element);
      if (absl::ConsumePrefix(&name, "xmlns") &&
          (name.empty() || absl::ConsumePrefix(&name, ":"))) {
        name_spaces_[declared.emplace_back(name)].emplace_back(attribute.value());
      }
    }
    return declared;
  }

  // A reference such as &#xD800; gives bytes that are not UTF-8.
  void CheckCharacters(absl::string_view text, const XmlElement& element) {
    if (IsValidUtf8(text)) return;
    diagnostics_.Error(element.location,
                       absl::StrCat(Quote(text), " refers to a character that does not exist"));
  }

  absl::string_view path_;
  LineCounter lines_;
  Diagnostics& diagnostics_;
  absl::flat_hash_map<absl::string_view, std::vector<absl::string_view>>
      name_spaces_;  // By prefix.
};

}  // namespace

absl::StatusOr<std::string> XmlAsUtf8(std::string bytes) {
  if (absl::Status size = CheckFileSize(bytes); !size.ok()) return size;
  const std::string encoding = EncodingOfXml(bytes);
#ifdef _WIN32
  // Windows has no iconv, so it takes only files that need no conversion.
  const bool is_same_in_utf8 =
      absl::EqualsIgnoreCase(encoding, "UTF-8")
          ? IsValidUtf8(bytes)
          : !absl::StrContains(bytes, '\0') && std::ranges::all_of(bytes, absl::ascii_isascii);
  if (is_same_in_utf8) return std::string(absl::StripPrefix(bytes, kUtf8Mark));
  return absl::InvalidArgumentError("on Windows, save the file as UTF-8");
#else
  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<intptr_t>(converter) == -1) {
    return absl::InvalidArgumentError(
        absl::StrCat("the encoding ", Quote(encoding), " is not known; save the file as UTF-8"));
  }
  const absl::Cleanup close = [&] { iconv_close(converter); };
  std::string text(4 * bytes.size(), '\0');
  char* in = bytes.data();
  char* out = text.data();
  size_t in_left = bytes.size();
  size_t out_left = text.size();
  iconv(converter, &in, &in_left, &out, &out_left);
  text.resize(text.size() - out_left);
  if (in_left == 0) return std::string(absl::StripPrefix(text, kUtf8Mark));
  return absl::InvalidArgumentError(
      absl::StrCat("line ", std::ranges::count(text, '\n') + 1, " is not in ", Quote(encoding),
                   "; name the file's encoding in its XML declaration"));
#endif
}

void WarnOfUnreadXml(const pugi::xml_document& document, const Location& where,
                     Diagnostics& diagnostics) {
  for (const pugi::xml_node node : document.children()) {
    if (node.type() == pugi::node_doctype && absl::StrContains(node.value(), "<!ENTITY")) {
      diagnostics.Warn(where,
                       "the entities of a DOCTYPE are not expanded; write their text in place");
    } else if (node.type() == pugi::node_element && node != document.document_element()) {
      diagnostics.Warn(where, absl::StrCat(Quote(node.name()),
                                           " stands after the root element, so it is ignored"));
    }
  }
}

const XmlElement* XmlElement::Find(absl::string_view child) const {
  const auto found = std::ranges::find(children, child, &XmlElement::name);
  return found == children.end() ? nullptr : &*found;
}

std::string XmlElement::InnerMarkup() const {
  std::ostringstream markup;
  for (const pugi::xml_node child : node.children()) child.print(markup, "", pugi::format_raw);
  return markup.str();
}

XmlDocument ReadXml(const SourceFile& file, Diagnostics& diagnostics) {
  XmlDocument document{std::make_unique<pugi::xml_document>()};
  const absl::StatusOr<std::string> text = XmlAsUtf8(file.bytes);
  if (!text.ok()) {
    diagnostics.Error({file.path, 1, 1}, text.status().message());
    return document;
  }
  // Line breaks in attributes are kept, since they end the comments in a script.
  const pugi::xml_parse_result parsed = document.nodes->load_buffer(
      text->data(), text->size(), kXmlParseOptions & ~pugi::parse_wconv_attribute,
      pugi::encoding_utf8);
  XmlElementReader reader(file.path, *text, diagnostics);
  if (parsed) {
    document.root = reader.Read(document.nodes->document_element(), 0);
    WarnOfUnreadXml(*document.nodes, document.root.location, diagnostics);
  } else {
    diagnostics.Error(
        reader.At(parsed.offset),
        absl::StrCat("this is not well-formed XML: ", absl::AsciiStrToLower(parsed.description())));
  }
  return document;
}

}  // namespace statehive
