// Reads the parts of an SCXML chart that are not states: data, executable content and invokes.
#ifndef STATEHIVE_ENGINE_FORMATS_SCXML_SCXML_CONTENT_H_
#define STATEHIVE_ENGINE_FORMATS_SCXML_SCXML_CONTENT_H_

#include <string>

#include "engine/formats/document/xml_document.h"
#include "engine/formats/scxml/scxml_data_model.h"
#include "engine/formats/scxml/scxml_library.h"

namespace statehive {

class ScxmlContentReader {
 public:
  // `root` is the chart's <scxml>.
  ScxmlContentReader(const XmlElement& root, MachineBuilder& builder, ScxmlDataModel& model,
                     Session& session, ScxmlLibrary& library)
      : root_(root), builder_(builder), model_(model), session_(session), library_(library) {}

  // Reads each child of `parent` as an instruction.
  Block ReadBlock(const XmlElement& parent);
  Instruction ReadInstruction(const XmlElement& element);
  // Adds nothing for an empty block.
  void Append(Block block, Actions& actions);
  // Reads the executable content in `parent`, and appends it.
  void AppendContent(const XmlElement& parent, Actions& actions);
  // Declares the variable of a <data>, and returns the block that sets its first value.
  Block ReadData(const XmlElement& data, bool is_early);
  // Reads `namelist`, <param> and <content>.
  Payload ReadPayload(const XmlElement& parent);
  const Invocation& ReadInvoke(const XmlElement& invoke, int state);

  static Source SourceOf(const XmlElement& element, const char* attribute) {
    return {std::string(element.Get(attribute)), element.location};
  }
  // Returns `name`, and reports an error if it is empty or too long.
  absl::string_view CheckName(absl::string_view name, absl::string_view what,
                              const XmlElement& element);

 private:
  Instruction ReadForeign(const XmlElement& element);
  Instruction ReadLog(const XmlElement& element);
  Instruction ReadIf(const XmlElement& element);
  Instruction ReadForeach(const XmlElement& element);
  Instruction ReadScript(const XmlElement& element);
  Instruction ReadSend(const XmlElement& element);
  std::vector<Payload::Param> ReadParams(const XmlElement& parent);
  // Reads `expr`, or else the element's content.
  const Program* ReadValue(const XmlElement& element);
  const Program* ValueOfText(absl::string_view text, const XmlElement& element);
  // Reads an attribute such as `event`, or else its twin such as `eventexpr`. Returns null if there
  // is neither.
  const Program* TextOrExpression(const XmlElement& element, const std::string& attribute);
  const Assignee* ReadIdLocation(const XmlElement& element);
  void ReadCandidates(const XmlElement& invoke, const std::string& key, Invocation& invocation);
  Block ReadFinalize(const XmlElement& invoke);
  void UseQueue();
  void UseCounter();

  const XmlElement& root_;
  MachineBuilder& builder_;
  ScxmlDataModel& model_;
  Session& session_;
  ScxmlLibrary& library_;
};

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_FORMATS_SCXML_SCXML_CONTENT_H_
