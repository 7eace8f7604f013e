

#include <algorithm>
#include <vector>

#include "google/protobuf/descriptor.pb.h"
#include "grpc/health/v1/health.pb.h"
#include "grpc/reflection/v1/reflection.grpc.pb.h"
#include "grpc/reflection/v1alpha/reflection.grpc.pb.h"
#include "server/rpc/call_slots.h"
#include "server/rpc/grpc_call.h"
#include "server/rpc/side_services.h"
#include "statehive/v1/statehive.pb.h"

namespace statehive {
namespace {

using ReflectionRequest = grpc::reflection::v1::ServerReflectionRequest;
using ReflectionResponse = grpc::reflection::v1::ServerReflectionResponse;
using google::protobuf::FileDescriptor;

// Reflection needs no token, so limit the threads that it can take.
constexpr int kMaxReflectionStreams = 100;

void ListServices(grpc::reflection::v1::ListServiceResponse& list) {
  for (const google::protobuf::Descriptor* message :
       {v1::Command::descriptor(), grpc::health::v1::HealthCheckRequest::descriptor(),
        ReflectionRequest::descriptor(),
        grpc::reflection::v1alpha::ExtensionRequest::descriptor()}) {
    list.add_service()->set_name(message->file()->service(0)->full_name());
  }
}

// The file first, then all that it imports.
void AddWithImports(const FileDescriptor* first,
                    grpc::reflection::v1::FileDescriptorResponse& out) {
  std::vector<const FileDescriptor*> files = {first};
  for (size_t next = 0; next < files.size(); ++next) {
    const FileDescriptor* file = files[next];
    google::protobuf::FileDescriptorProto described;
    file->CopyTo(&described);
    out.add_file_descriptor_proto(described.SerializeAsString());
    for (int index = 0; index < file->dependency_count(); ++index) {
      if (std::ranges::count(files, file->dependency(index)) == 0)
        files.push_back(file->dependency(index));
    }
  }
}

ReflectionResponse Reflect(const ReflectionRequest& request) {
  const auto& pool = *google::protobuf::DescriptorPool::generated_pool();
  ReflectionResponse response;
  response.set_valid_host(request.host());
  *response.mutable_original_request() = request;
  const FileDescriptor* file = nullptr;
  if (request.has_file_by_filename()) file = pool.FindFileByName(request.file_by_filename());
  if (request.has_file_containing_symbol())
    file = pool.FindFileContainingSymbol(request.file_containing_symbol());

  if (file != nullptr) {
    AddWithImports(file, *response.mutable_file_descriptor_response());
  } else if (request.has_list_services()) {
    ListServices(*response.mutable_list_services_response());
  } else if (const std::string& type = request.all_extension_numbers_of_type();
             pool.FindMessageTypeByName(type) != nullptr) {
    // None of the files has an extension.
    response.mutable_all_extension_numbers_response()->set_base_type_name(type);
  } else {
    response.mutable_error_response()->set_error_code(grpc::NOT_FOUND);
    response.mutable_error_response()->set_error_message("no such file or symbol");
  }
  return response;
}

// The messages of v1 and v1alpha are the same on the wire.
template <typename To>
To Recast(const google::protobuf::Message& from) {
  To to;
  to.ParseFromString(from.SerializeAsString());
  return to;
}

template <typename Generated, typename Request, typename Response>
class ReflectionService final : public Generated::Service {
 public:
  explicit ReflectionService(std::shared_ptr<CallSlots> slots) : slots_(std::move(slots)) {}

  grpc::Status ServerReflectionInfo(grpc::ServerContext* context,
                                    grpc::ServerReaderWriter<Response, Request>* stream) override {
    const auto answer_all = [&] {
      for (Request request; stream->Read(&request);) {
        if (!stream->Write(Recast<Response>(Reflect(Recast<ReflectionRequest>(request))))) break;
      }
      return absl::OkStatus();
    };
    return ToGrpc(slots_->Run(answer_all), *context);
  }

 private:
  const std::shared_ptr<CallSlots> slots_;
};

}  // namespace

std::vector<std::unique_ptr<grpc::Service>> MakeReflectionServices() {
  namespace v1alpha = grpc::reflection::v1alpha;
  const auto slots = std::make_shared<CallSlots>(kMaxReflectionStreams);
  std::vector<std::unique_ptr<grpc::Service>> services;
  services.push_back(
      std::make_unique<ReflectionService<grpc::reflection::v1::ServerReflection, ReflectionRequest,
                                         ReflectionResponse>>(slots));
  services.push_back(std::make_unique<
                     ReflectionService<v1alpha::ServerReflection, v1alpha::ServerReflectionRequest,
                                       v1alpha::ServerReflectionResponse>>(slots));
  return services;
}

}  // namespace statehive
