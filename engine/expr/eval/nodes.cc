#include "engine/expr/eval/nodes.h"

#include "absl/strings/str_cat.h"
#include "engine/base/text.h"
#include "engine/expr/eval/operators.h"
#include "engine/value/conversions.h"

namespace statehive {
namespace {

// A node whose value is already stored somewhere. Derived::Borrow finds it.
template <typename Derived>
class BorrowingNode : public ExprNode {
 public:
  Value Evaluate(Frame& frame) const final {
    Value holder;
    return static_cast<const Derived*>(this)->Borrow(frame, holder);
  }
  bool Test(Frame& frame) const final {
    Value holder;
    return static_cast<const Derived*>(this)->Borrow(frame, holder).truthy();
  }

 private:
  friend Derived;
  BorrowingNode() = default;
};

class ConstantReader final : public BorrowingNode<ConstantReader> {
 public:
  explicit ConstantReader(Value value) : value_(std::move(value)) {}
  const Value& Borrow(Frame&, Value&) const override { return value_; }
  double QuickNumber(Environment&) const override { return value_.number(); }
  const Value* constant() const override { return &value_; }

 private:
  Value value_;
};

class VariableReader final : public BorrowingNode<VariableReader> {
 public:
  explicit VariableReader(int slot) : slot_(slot) {}
  const Value& Borrow(Frame& frame, Value&) const override {
    return frame.environment.variable(slot_);
  }
  double QuickNumber(Environment& environment) const override {
    return environment.variable(slot_).number();
  }
  std::optional<int> variable_slot() const override { return slot_; }

 private:
  int slot_;
};

class RequiredVariableReader final : public ExprNode {
 public:
  RequiredVariableReader(int slot, absl::string_view name)
      : slot_(slot),
        message_(absl::StrCat("the variable ", Quote(name), " is not set; give it a value first")) {
  }

  Value Evaluate(Frame& frame) const override {
    const Value& value = frame.environment.variable(slot_);
    return value.is_undefined() ? frame.Fail(message_) : value;
  }
  bool Test(Frame& frame) const override { return Evaluate(frame).truthy(); }
  double QuickNumber(Environment& environment) const override {
    return environment.variable(slot_).number();
  }
  std::optional<int> slot_read() const override { return slot_; }

 private:
  int slot_;
  std::string message_;
};

class LocalReader final : public BorrowingNode<LocalReader> {
 public:
  explicit LocalReader(int slot) : slot_(slot) {}
  const Value& Borrow(Frame& frame, Value&) const override { return frame.locals[slot_]; }

 private:
  int slot_;
};

class NamedMemberReader final : public BorrowingNode<NamedMemberReader> {
 public:
  NamedMemberReader(ExprPtr object, Value key, bool optional, std::string path)
      : object_(std::move(object)),
        key_(std::move(key)),
        optional_(optional),
        path_(std::move(path)) {}

  const Value& Borrow(Frame& frame, Value& holder) const override {
    const Value& object = object_->Borrow(frame, holder);
    if (const Value* member = object.Find(key_.string())) return *member;
    holder = CutsChain(frame, object, optional_) ? Value() : ReadMember(frame, object, key_);
    if (holder.is_undefined()) frame.environment.NoteMissing(path_);
    return holder;
  }

 private:
  ExprPtr object_;
  Value key_;
  bool optional_;
  std::string path_;
};

class DtReader final : public ExprNode {
 public:
  Value Evaluate(Frame& frame) const override {
    return Value::Number(frame.environment.DtSeconds());
  }
  bool Test(Frame& frame) const override { return Evaluate(frame).truthy(); }
  double QuickNumber(Environment& environment) const override { return environment.DtSeconds(); }
  bool is_dt() const override { return true; }
};

}  // namespace

ExprPtr ConstantNode(Value value) { return std::make_unique<ConstantReader>(std::move(value)); }
ExprPtr VariableNode(int slot) { return std::make_unique<VariableReader>(slot); }
ExprPtr LocalNode(int slot) { return std::make_unique<LocalReader>(slot); }
ExprPtr DtNode() { return std::make_unique<DtReader>(); }

ExprPtr RequiredVariableNode(int slot, absl::string_view name) {
  return std::make_unique<RequiredVariableReader>(slot, name);
}

ExprPtr MemberNode(ExprPtr object, ExprPtr key, bool optional, bool key_writes, std::string path) {
  if (const Value* name = key->constant(); name != nullptr && name->is_string()) {
    return std::make_unique<NamedMemberReader>(std::move(object), *name, optional, std::move(path));
  }
  return MakeNode([object = std::move(object), key = std::move(key), optional, key_writes,
                   path = std::move(path)](Frame& frame) {
    Value holder;
    const Value& container =
        key_writes ? holder = object->Evaluate(frame) : object->Borrow(frame, holder);
    if (CutsChain(frame, container, optional)) return Value();
    Value member = ReadMember(frame, container, key->Evaluate(frame));
    if (member.is_undefined()) frame.environment.NoteMissing(path);
    return member;
  });
}

ExprPtr ChainNode(ExprPtr chain) {
  return MakeNode([chain = std::move(chain)](Frame& frame) {
    Value value = chain->Evaluate(frame);
    frame.chain_cut = false;
    return value;
  });
}

void SpreadIntoList(Frame& frame, const Value& source, absl::string_view construct,
                    ValueList& list) {
  if (source.is_array()) {
    if (!frame.Spend(source.items().size())) return;
    list.insert(list.end(), source.items().begin(), source.items().end());
  } else if (!source.is_string()) {
    frame.Fail(
        absl::StrCat(construct, " needs an array or a string here, not ", DescribeType(source)));
  } else if (frame.Spend(source.utf16_length())) {
    for (absl::string_view rest = source.string(); !rest.empty();) {
      const absl::string_view before = rest;
      ConsumeCharacter(rest);
      list.push_back(Value::String(before.substr(0, before.size() - rest.size())));
    }
  }
}

ValueList EvaluateList(Frame& frame, const std::vector<Element>& elements) {
  ValueList list;
  for (const Element& element : elements) {
    if (element.spread) {
      SpreadIntoList(frame, element.value->Evaluate(frame), "...", list);
    } else {
      list.push_back(element.value->Evaluate(frame));
    }
  }
  return list;
}

ExprPtr ArrayNode(std::vector<Element> elements) {
  return MakeNode([elements = std::move(elements)](Frame& frame) {
    ValueList list = EvaluateList(frame, elements);
    Value array =
        Value::Array({std::make_move_iterator(list.begin()), std::make_move_iterator(list.end())});
    return frame.CheckLimits(array) ? array : Value();
  });
}

ExprPtr ObjectNode(std::vector<Element> elements) {
  return MakeNode([elements = std::move(elements)](Frame& frame) {
    Value object = Value::Object();
    for (const Element& element : elements) {
      if (element.spread) {
        ForEachEntry(
            frame, element.value->Evaluate(frame),
            [&](const Value& key, const Value& value) { object.Set(key.string(), value); });
      } else if (const Value key = element.key->Evaluate(frame); frame.SpendOn(key)) {
        object.Set(ToText(key), element.value->Evaluate(frame));
      }
      if (!frame.CheckLimits(object)) return Value();
    }
    return object;
  });
}

ExprPtr TemplateNode(std::vector<ExprPtr> parts) {
  return MakeNode([parts = std::move(parts)](Frame& frame) {
    std::string text;
    for (const ExprPtr& part : parts) {
      const Value value = part->Evaluate(frame);
      if (!frame.CheckLimits(0, text.size())) return Value();
      text += ToText(value);
    }
    return frame.MakeString(text);
  });
}

ExprPtr ConditionalNode(ExprPtr condition, ExprPtr if_true, ExprPtr if_false) {
  const auto quick = [range = condition->range(), yes = if_true.get(),
                      no = if_false.get()](Environment& environment) {
    if (range == nullptr || !environment.variable(range->slot).is_number()) return Value().number();
    return (range->Contains(environment.variable(range->slot).number()) ? yes : no)
        ->QuickNumber(environment);
  };
  return MakeNode(
      [condition = std::move(condition), if_true = std::move(if_true),
       if_false = std::move(if_false)](Frame& frame) {
        return (condition->Test(frame) ? if_true : if_false)->Evaluate(frame);
      },
      quick);
}

ExprPtr BlockNode(std::vector<ExprPtr> statements) {
  return MakeNode([statements = std::move(statements)](Frame& frame) {
    for (const ExprPtr& statement : statements) {
      Value value = statement->Evaluate(frame);
      if (frame.jump != Frame::Jump::kNone || frame.failed()) return value;
    }
    return Value();
  });
}

ExprPtr ReturnNode(ExprPtr value) {
  return MakeNode([value = std::move(value)](Frame& frame) {
    Value result = value->Evaluate(frame);
    frame.jump = Frame::Jump::kReturn;
    return result;
  });
}

ExprPtr WithLocalsNode(int count, ExprPtr body) {
  return MakeNode([count, body = std::move(body)](Frame& frame) {
    ValueList locals(count);
    Frame with_locals{frame.environment, frame.source, locals.data()};
    return body->Evaluate(with_locals);
  });
}

}  // namespace statehive
