#include "http/openapi.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "engine/base/check.h"
#include "google/protobuf/descriptor.pb.h"
#include "http/connect.h"
#include "proto/json/json_reader.h"
#include "proto/json/json_writer.h"
#include "statehive/v1/statehive.pb.h"

namespace statehive {
namespace {

namespace pb = google::protobuf;

// The part that does not come from the proto.
constexpr char kOpenApiFrame[] = R"({
  "openapi": "3.1.0",
  "info": {"title": "statehive", "version": ")" STATEHIVE_VERSION R"("},
  "security": [{}, {"token": []}],
  "components": {
    "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
    "responses": {"Error": {"description": "The call failed.", "content": {"application/json": {
      "schema": {"type": "object", "required": ["code", "message"],
                 "properties": {"code": {"type": "string"}, "message": {"type": "string"}}}}}}}
  }
})";

// A place in the document, which is made when it is written to.
class Place {
 public:
  explicit Place(pb::Value& value) : value_(value) {}

  Place operator[](const std::string& key) const {
    return Place((*value_.mutable_struct_value()->mutable_fields())[key]);
  }
  Place Append() const { return Place(*value_.mutable_list_value()->add_values()); }
  void Set(const std::string& text) const { value_.set_string_value(text); }
  void SetTrue() const { value_.set_bool_value(true); }
  void MakeObject() const { value_.mutable_struct_value(); }

  void Describe(const auto& described) const {
    pb::SourceLocation location;
    if (!described.GetSourceLocation(&location)) return;
    const std::string text = absl::StrReplaceAll(location.leading_comments, {{"\n ", "\n"}});
    (*this)["description"].Set(std::string(absl::StripAsciiWhitespace(text)));
  }

 private:
  pb::Value& value_;
};

std::string SchemaName(const auto& type) {
  return std::string(absl::StripPrefix(type.full_name(), "statehive.v1."));
}

void ReferTo(const auto& type, Place schema) {
  schema["$ref"].Set("#/components/schemas/" + SchemaName(type));
}

void DescribeItem(const pb::FieldDescriptor& field, Place schema) {
  using Field = pb::FieldDescriptor;
  const auto plain = [&](const char* type, const char* format = nullptr) {
    schema["type"].Set(type);
    if (format != nullptr) schema["format"].Set(format);
  };
  switch (field.cpp_type()) {
    case Field::CPPTYPE_INT32:
    case Field::CPPTYPE_UINT32:
      return plain("integer");
    case Field::CPPTYPE_INT64:
    case Field::CPPTYPE_UINT64:
      return plain("string", "int64");
    case Field::CPPTYPE_DOUBLE:
    case Field::CPPTYPE_FLOAT:
      return plain("number");
    case Field::CPPTYPE_BOOL:
      return plain("boolean");
    case Field::CPPTYPE_STRING:
      return plain("string", field.type() == Field::TYPE_BYTES ? "byte" : nullptr);
    case Field::CPPTYPE_ENUM:
      return ReferTo(*field.enum_type(), schema);
    case Field::CPPTYPE_MESSAGE:
      break;
  }
  switch (field.message_type()->well_known_type()) {
    case pb::Descriptor::WELLKNOWNTYPE_STRUCT:
      schema["additionalProperties"].SetTrue();
      return plain("object");
    case pb::Descriptor::WELLKNOWNTYPE_VALUE:
      return schema.MakeObject();
    case pb::Descriptor::WELLKNOWNTYPE_TIMESTAMP:
      return plain("string", "date-time");
    case pb::Descriptor::WELLKNOWNTYPE_DURATION:
      schema["examples"].Append().Set("1.5s");
      return plain("string");
    default:
      return ReferTo(*field.message_type(), schema);
  }
}

void DescribeField(const pb::FieldDescriptor& field, Place schema) {
  schema.Describe(field);
  if (!field.is_repeated()) return DescribeItem(field, schema);
  schema["type"].Set(field.is_map() ? "object" : "array");
  DescribeItem(field.is_map() ? *field.message_type()->map_value() : field,
               schema[field.is_map() ? "additionalProperties" : "items"]);
}

// `scope` is the file, or a message.
void DescribeEnums(const auto& scope, Place schemas) {
  for (int index = 0; index < scope.enum_type_count(); ++index) {
    const pb::EnumDescriptor& type = *scope.enum_type(index);
    const Place schema = schemas[SchemaName(type)];
    schema.Describe(type);
    schema["type"].Set("string");
    for (int value = 0; value < type.value_count(); ++value)
      schema["enum"].Append().Set(type.value(value)->name());
  }
}

void DescribeMessage(const pb::Descriptor& type, Place schemas) {
  if (type.options().map_entry()) return;
  const Place schema = schemas[SchemaName(type)];
  schema.Describe(type);
  schema["type"].Set("object");
  for (int index = 0; index < type.field_count(); ++index)
    DescribeField(*type.field(index), schema["properties"][type.field(index)->json_name()]);
  for (int index = 0; index < type.nested_type_count(); ++index)
    DescribeMessage(*type.nested_type(index), schemas);
  DescribeEnums(type, schemas);
}

void DescribeMethod(const pb::MethodDescriptor& method, Place paths) {
  if (method.client_streaming()) return;
  const Place call =
      paths[absl::StrCat("/", method.service()->full_name(), "/", method.name())]["post"];
  call["operationId"].Set(method.name());
  call.Describe(method);
  call["requestBody"]["required"].SetTrue();
  ReferTo(*method.input_type(), call["requestBody"]["content"][kJsonContentType]["schema"]);
  const Place answer = call["responses"]["200"];
  const bool is_stream = method.server_streaming();
  answer["description"].Set(is_stream ? "One on each line." : "The answer.");
  const char* type = ConnectEncoding::For(kJsonContentType, is_stream)->response_type();
  ReferTo(*method.output_type(), answer["content"][type]["schema"]);
  call["responses"]["default"]["$ref"].Set("#/components/responses/Error");
}

const pb::FileDescriptor& ParseApi(pb::DescriptorPool& pool) {
  const pb::FileDescriptor& compiled = *v1::Instance::descriptor()->file();
  for (int index = 0; index < compiled.dependency_count(); ++index) {
    pb::FileDescriptorProto dependency;
    compiled.dependency(index)->CopyTo(&dependency);
    pool.BuildFile(dependency);
  }
  pb::FileDescriptorSet set;
  const pb::FileDescriptor* file = set.ParseFromString(std::string(ApiDescriptorsWithComments()))
                                       ? pool.BuildFile(set.file(0))
                                       : nullptr;
  Check(file != nullptr, "protoc wrote the API's descriptors");
  return *file;
}

}  // namespace

std::string OpenApiDocument() {
  pb::DescriptorPool pool;
  const pb::FileDescriptor& api = ParseApi(pool);
  pb::Value document;
  Check(JsonToMessage(kOpenApiFrame, document).ok(), "the frame of the document is JSON");
  const Place root(document);
  const pb::ServiceDescriptor& service = *api.service(0);
  root["info"].Describe(service);
  for (int index = 0; index < service.method_count(); ++index)
    DescribeMethod(*service.method(index), root["paths"]);
  for (int index = 0; index < api.message_type_count(); ++index)
    DescribeMessage(*api.message_type(index), root["components"]["schemas"]);
  DescribeEnums(api, root["components"]["schemas"]);
  return MessageToJson(document) + "\n";
}

}  // namespace statehive
