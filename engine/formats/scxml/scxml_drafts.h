// Rewrites the spellings of SCXML's drafts and of older engines as those of the Recommendation.
#ifndef STATEHIVE_ENGINE_FORMATS_SCXML_SCXML_DRAFTS_H_
#define STATEHIVE_ENGINE_FORMATS_SCXML_SCXML_DRAFTS_H_

#include "engine/formats/document/xml_document.h"
#include "engine/formats/source_set.h"

namespace statehive {

// Rewrites `element`, and the <target> or <elif> directly in it. Call it for each element.
void RewriteScxmlDraft(XmlElement& element, SourceSet& sources);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_FORMATS_SCXML_SCXML_DRAFTS_H_
