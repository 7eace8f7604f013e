// Reads XML in any encoding into elements that know their namespace and where they stood.
#ifndef STATEHIVE_ENGINE_FORMATS_DOCUMENT_XML_DOCUMENT_H_
#define STATEHIVE_ENGINE_FORMATS_DOCUMENT_XML_DOCUMENT_H_

#include <memory>
#include <pugixml.hpp>
#include <string>
#include <vector>

#include "engine/formats/loader.h"

namespace statehive {

inline constexpr int kMaxXmlDepth = 200;

// The string views and `node` are valid while the XmlDocument lives.
struct XmlElement {
  // Empty when there is no such attribute.
  absl::string_view Get(const char* attribute) const { return node.attribute(attribute).value(); }
  bool Has(const char* attribute) const { return !Get(attribute).empty(); }
  // The first child of that name, or null.
  const XmlElement* Find(absl::string_view child) const;
  // Returns everything between the element's tags, as XML.
  std::string InnerMarkup() const;

  absl::string_view name;  // Without a prefix.
  absl::string_view name_space;
  Location location;
  std::string text;  // The element's own text nodes, joined.
  Location text_location;
  std::vector<XmlElement> children;
  pugi::xml_node node;
};

struct XmlDocument {
  std::unique_ptr<pugi::xml_document> nodes;
  XmlElement root;
};

// Converts `bytes` from the encoding that the byte order mark names, or else the XML declaration.
absl::StatusOr<std::string> XmlAsUtf8(std::string bytes);

// Warns of what pugixml silently ignores: entities, and elements after the root.
void WarnOfUnreadXml(const pugi::xml_document& document, const Location& where,
                     Diagnostics& diagnostics);
inline constexpr unsigned kXmlParseOptions = pugi::parse_default | pugi::parse_doctype;

// Locations point into `file`. After an error the result is incomplete.
XmlDocument ReadXml(const SourceFile& file, Diagnostics& diagnostics);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_FORMATS_DOCUMENT_XML_DOCUMENT_H_
