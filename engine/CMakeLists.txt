statehive_library(expr "base;value;expr/syntax;expr/eval;expr/builtins;expr/compile"
  PkgConfig::rapidjson)
statehive_library(step "row;step;migration;lifecycle;build" statehive_expr PkgConfig::xxhash)
statehive_library(statechart statechart statehive_step)
statehive_library(scxml scxml statehive_statechart)
statehive_library(statetree statetree statehive_step)
statehive_library(behavior behavior statehive_step)
statehive_library(formats "formats;formats/document;formats/native;formats/scxml;formats/behavior"
  statehive_scxml statehive_statetree statehive_behavior PkgConfig::yaml pugixml::pugixml)
statehive_library(world "records;time;replay;snapshot;instances;partition;world" statehive_formats)
statehive_inline_freely(expr step statechart scxml statetree behavior world)
if(STATEHIVE_BUILD_SERVER) # Only the command line uses these.
  statehive_library(analysis analysis statehive_step)
  statehive_library(verify "verify/model;verify" statehive_world statehive_analysis)
  statehive_inline_freely(verify)
endif()
