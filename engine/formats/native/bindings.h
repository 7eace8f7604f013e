// Reads bindings, which say what the names in a machine stand for. They are written in a native
// file, or in a --with file beside a definition of any format.
#ifndef STATEHIVE_ENGINE_FORMATS_NATIVE_BINDINGS_H_
#define STATEHIVE_ENGINE_FORMATS_NATIVE_BINDINGS_H_

#include <string>
#include <vector>

#include "engine/formats/behavior/tree_element.h"
#include "engine/formats/native/native_reader.h"

namespace statehive {

// Each list is in the order written. If two entries have the same name, the later one wins.
struct Bindings {
  struct Datum {
    std::string name;
    Value value;
    Location location;
  };
  struct Code {
    std::string name;
    Source source;
    Value default_params;  // An object, or undefined.
  };

  std::vector<Datum> context;
  std::vector<Datum> constants;
  std::vector<Code> guards;
  std::vector<Code> delays;
  std::vector<Code> actions;
  TreeBindings trees;
};

const NativeReader::Keys& BindingKeys();

// Adds to `bindings` those under `root`, the top of the reader's file.
void ReadBindings(NativeReader& reader, const DocumentNode& root, Bindings& bindings);
// Adds the bindings of each file, and refuses any key at its top that is not in `keys`.
void ReadWithFiles(const std::vector<NativeFile>& files, MachineBuilder& builder,
                   SourceSet& sources, Bindings& bindings,
                   const NativeReader::Keys& keys = BindingKeys());

// Declares the bindings in `builder`, for a native file or an XML tree. SCXML applies them itself.
void ApplyBindings(const Bindings& bindings, MachineBuilder& builder, SourceSet& sources);

}  // namespace statehive

#endif  // STATEHIVE_ENGINE_FORMATS_NATIVE_BINDINGS_H_
