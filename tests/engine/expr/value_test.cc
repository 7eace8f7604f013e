#include "engine/value/value.h"

#include <gmock/gmock.h>

#include <cmath>
#include <map>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "engine/value/json.h"
#include "tests/support/dice.h"

namespace statehive {
namespace {

TEST(Value, ACopyIsUntouchedByChangesToTheOriginal) {
  Value original = ParseJson(R"({"list": [1]})").value();
  const Value copy = original;
  original.UpdateMember("list", [](Value& list) { list.Append(Value::Null()); });
  EXPECT_EQ(ToJson(original), R"({"list":[1,null]})");
  EXPECT_EQ(ToJson(copy), R"({"list":[1]})");
}

TEST(Value, AnUnsharedContainerChangesInPlace) {
  Value list = Value::Array();
  const uint64_t bits = list.bits();
  list.Append(Value::Null());
  EXPECT_EQ(list.bits(), bits);
}

TEST(Value, DepthAndSizeFollowEveryChange) {
  Value list = ParseJson(R"([[[1]], {"a": [2]}, "text"])").value();
  list.EraseItem(0);
  EXPECT_EQ(list.depth(), 3);
  list.UpdateItem(0, [](Value& object) { object.Erase("a"); });
  EXPECT_EQ(list.depth(), 2);
  list.SetItem(0, Value::Number(1));
  EXPECT_EQ(list.depth(), 1);
  EXPECT_EQ(list.byte_size(), ParseJson(R"([1, "text"])")->byte_size());
}

TEST(Value, ABigObjectFindsItsMembersAfterACopyAndAnErase) {
  Value object = Value::Object();
  for (int i = 0; i < 10'000; ++i) object.Set(absl::StrCat("key", i), Value::Number(i));
  Value copy = object;
  copy.Erase("key0");
  object = Value();
  EXPECT_EQ(copy.Find("key0"), nullptr);
  EXPECT_EQ(copy.Find("key9999")->number(), 9999);
  EXPECT_EQ(copy.members().front().key.string(), "key1");
}

TEST(Value, EqualityTellsWhetherAnythingChanged) {
  EXPECT_TRUE(*ParseJson(R"({"a": 1, "b": [2]})") == *ParseJson(R"({"b": [2], "a": 1})"));
  EXPECT_FALSE(*ParseJson(R"({"a": 1})") == *ParseJson(R"({"a": 1, "b": 2})"));
  EXPECT_TRUE(Value::Number(std::nan("")) == Value::Number(-std::nan("1")));
  EXPECT_FALSE(Value::Array() == Value::Object());
  EXPECT_FALSE(Value::Null() == Value());
}

// A copy built from scratch, so that its totals are computed and not updated from earlier changes.
Value Rebuilt(const Value& value) {
  if (value.is_array()) {
    std::vector<Value> items;
    for (const Value& item : value.items()) items.push_back(Rebuilt(item));
    return Value::Array(std::move(items));
  }
  if (!value.is_object()) return value;
  Value object = Value::Object();
  for (const auto& [key, member] : value.members()) object.Set(key.string(), Rebuilt(member));
  return object;
}

TEST(Value, RandomChangesAgreeWithAPlainModelAndKeepTheTotalsRight) {
  const std::vector<Value> children = {Value::Number(1), Value::Number(std::nan("")),
                                       Value::String("text"), ParseJson("[[1]]").value(),
                                       ParseJson(R"({"a": {"b": [2]}})").value()};
  for (int seed = 0; seed < 20; ++seed) {
    Dice dice(seed);
    Value array = Value::Array();
    Value object = Value::Object();
    std::vector<Value> items;
    std::map<std::string, Value> members;
    Value copies;
    for (int round = 0; round < 400; ++round) {
      const Value& child = children[dice.OneIn(4) ? dice.Below(children.size()) : 0];
      const std::string key = absl::StrCat("k", dice.Below(5 * seed + 1));
      const size_t index = dice.Below(items.size() + 1);
      const size_t count = dice.Below(std::min<size_t>(items.size() - index, 2) + 1);
      if (dice.OneIn(9)) copies = Value::Array({array, object});
      if (dice.OneIn(3)) {
        array.Splice(index, count, {});
        items.erase(items.begin() + index, items.begin() + index + count);
        object.Erase(key);
        members.erase(key);
      } else {
        count == 1 ? array.SetItem(index, child) : array.Splice(index, 0, {child});
        (count == 1 ? items[index] : *items.emplace(items.begin() + index)) = child;
        object.Set(key, members[key] = child);
      }
      ASSERT_EQ(array, Value::Array(items));
      ASSERT_EQ(object.members().size(), members.size());
      for (const auto& [name, member] : members) ASSERT_EQ(*object.Find(name), member);
      for (const Value& changed : {array, object, copies}) {
        const Value fresh = Rebuilt(changed);
        ASSERT_EQ(std::tuple(changed.byte_size(), changed.depth(), changed.has_nan()),
                  std::tuple(fresh.byte_size(), fresh.depth(), fresh.has_nan()));
      }
    }
  }
}

TEST(Value, VersionsOfALargeArrayShareItemsButNeverSeeEachOthersChanges) {
  const Value witness = Value::String("an item");
  Dice dice(1);
  std::vector<std::vector<Value>> models(4, std::vector<Value>(100, witness));
  std::vector<Value> versions(4, Value::Array(models[0]));
  int shared_steps = 0;
  for (int step = 0; step < 20'000; ++step) {
    const int from = dice.Below(4);
    const int to = dice.OneIn(10) ? dice.Below(4) : from;
    Value array = versions[from];
    std::vector<Value> model = models[from];
    if (dice.OneIn(50)) {
      array.SetItem(7, model[7] = Value::Number(step));
    } else if (dice.Below(200) >= std::ssize(model) || model.size() < 20) {
      const bool adds_itself = dice.OneIn(100) && array.byte_size() < 5000;
      array.Append(model.emplace_back(adds_itself     ? array
                                      : dice.OneIn(2) ? witness
                                                      : Value::Number(step)));
    } else {
      array.EraseItem(0);
      model.erase(model.begin());
    }
    shared_steps += &array.items().back() == &versions[from].items().back() ? 1 : 0;
    versions[to] = array;
    models[to] = model;
    for (int at = 0; at < 4; ++at) ASSERT_EQ(versions[at].items(), absl::MakeConstSpan(models[at]));
    ASSERT_EQ(array.byte_size(), Value::Array(model).byte_size());
    ASSERT_EQ(array.depth(), Value::Array(model).depth());
  }
  EXPECT_GT(shared_steps, 5000);
  versions.clear();
  models.clear();
  EXPECT_FALSE(witness.shared()) << "an array has leaked";
}

TEST(Value, ObjectsWithTheSameKeysStoreThemOnce) {
  const Value list = ParseJson(R"([{"id": 1, "at": 2}, {"id": 3, "at": 4}])").value();
  EXPECT_EQ(&list.items()[0].members()[1].key, &list.items()[1].members()[1].key);
}

}  // namespace
}  // namespace statehive
