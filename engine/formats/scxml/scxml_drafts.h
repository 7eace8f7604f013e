// Rewrites the spellings of SCXML's working drafts as those of the Recommendation.
#ifndef STATEHIVE_ENGINE_FORMATS_SCXML_SCXML_DRAFTS_H_
#define STATEHIVE_ENGINE_FORMATS_SCXML_SCXML_DRAFTS_H_

#include "engine/formats/document/xml_document.h"
#include "engine/formats/source_set.h"

namespace statehive {

// Rewrites `element` itself, and not its descendants.
void RewriteScxmlDraft(XmlElement& element, SourceSet& sources);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_FORMATS_SCXML_SCXML_DRAFTS_H_
