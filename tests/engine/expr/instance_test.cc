#include <gmock/gmock.h>

#include "tests/engine/expr/sandbox.h"

namespace statehive {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Instance, BuiltInNamesReadTheEnvironment) {
  EXPECT_EQ(Evaluated("[event.name, event.data.amount, event.sender, self]"),
            R"(["hit",7,"archer","guard-1"])");
  EXPECT_EQ(Evaluated("Object.keys(event)"), R"(["name","data","sender"])");
  EXPECT_EQ(Evaluated("[dt, 4 * dt, now(), random(), Math.random()]"), "[0.5,2,1000,0.25,0.25]");
  EXPECT_EQ(Evaluated("[In('open'), In('closed'), hasTag('Poison'), hasTag('Swim')]"),
            "[true,false,true,false]");
}

TEST(Instance, AVariableShadowsABuiltInName) {
  EXPECT_EQ(Sandbox(R"({"dt": 3, "event": {"kind": 1}})").Evaluate("2 * dt + event.kind"), "7");
}

TEST(Instance, AnUnsetVariableCanOnlyBeAssignedOrGivenToTypeof) {
  Sandbox sandbox(R"({"unset": null})");
  EXPECT_THAT(sandbox.Evaluate("!unset"), HasSubstr(R"("unset" is not set)"));
  EXPECT_THAT(sandbox.Run("unset += 1"), HasSubstr(R"("unset" is not set)"));
  EXPECT_EQ(sandbox.Evaluate("typeof unset"), R"("undefined")");
  EXPECT_EQ(sandbox.Run("unset = 1"), R"({"unset":1})");
}

TEST(Instance, ActionsReachTheEnvironmentInOrder) {
  Sandbox sandbox;
  sandbox.Run("raise('a'); send(event.sender, 'b', {n: 1}); emit('c', {})");
  EXPECT_THAT(sandbox.actions,
              ElementsAre("raise a undefined", R"(send archer b {"n":1})", "emit c {}"));
}

TEST(Instance, ActionsCheckTheirArguments) {
  Sandbox sandbox;
  EXPECT_THAT(sandbox.Run("raise('')"), HasSubstr("but is empty"));
  EXPECT_THAT(sandbox.Run("send(7, 'a')"), HasSubstr("the id to send to must be a string"));
  EXPECT_THAT(sandbox.Run("emit('a', [1])"), HasSubstr("must be an object"));
  EXPECT_THAT(sandbox.actions, testing::IsEmpty());
}

TEST(Instance, AProgramSaysWhatItUses) {
  const Program program =
      Program::Compile("if (Math.random()) send('a', 'b'); emit('c'); emit(self); emit('c')",
                       Program::Kind::kStatements, Sandbox())
          .value();
  EXPECT_TRUE(program.uses().random);
  EXPECT_TRUE(program.uses().send);
  EXPECT_FALSE(program.uses().raise);
  EXPECT_THAT(program.uses().emitted_names, ElementsAre("c"));
}

TEST(Instance, SomeProgramsNeedNoSource) {
  Sandbox sandbox(R"({"long wait": 5, "unset": null})");
  EXPECT_TRUE(Program().Evaluate(sandbox).is_undefined());
  EXPECT_TRUE(Program::Constant(Value::Bool(true)).Test(sandbox));
  EXPECT_EQ(Show(Program::Read("long wait", {.slot = 0}).Evaluate(sandbox)), "5");
  Program::Read("!ready", {.slot = 1, .starts_unset = true}).Test(sandbox);
  EXPECT_THAT(std::string(sandbox.error().message()), HasSubstr(R"("!ready" is not set)"));
}

}  // namespace
}  // namespace statehive
