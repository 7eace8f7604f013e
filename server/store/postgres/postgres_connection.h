// Runs statements on PostgreSQL without ever waiting for longer than the caller allows.
//
//   absl::StatusOr<SqlRows> rows = connection.Run("SELECT $1::bigint + 1", {41}, never);
//
// Each statement is a transaction of its own, so a process that freezes holds no lock.
#ifndef STATEHIVE_SERVER_STORE_POSTGRES_POSTGRES_CONNECTION_H_
#define STATEHIVE_SERVER_STORE_POSTGRES_POSTGRES_CONNECTION_H_

#include <chrono>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "server/store/postgres/postgres_address.h"

struct pg_result;

namespace statehive {

// A statement's argument.
struct SqlValue {
  SqlValue(int64_t number) : bytes(std::to_string(number)) {}  // NOLINT: implicit on purpose.
  SqlValue(std::string text) : bytes(std::move(text)) {}       // NOLINT: likewise.
  static SqlValue Numbers(absl::Span<const int> numbers);
  static SqlValue Blobs(absl::Span<const absl::string_view> blobs);  // A bytea[].

  std::string bytes;
  bool binary = false;
};
using SqlValues = std::initializer_list<SqlValue>;

class SqlRows {
 public:
  explicit SqlRows(pg_result* result);

  int size() const;
  absl::string_view Bytes(int row, int column) const;  // Of a text or a bytea.
  int64_t Number(int row, int column) const;           // Of an integer or a boolean; 0 for null.

 private:
  std::shared_ptr<pg_result> result_;
};

// Not thread-safe. It connects on first use, and again after a failure.
class PostgresConnection {
 public:
  // `address` outlives the connection.
  explicit PostgresConnection(const PostgresAddress& address) : address_(address) {}
  PostgresConnection(const PostgresConnection&) = delete;
  PostgresConnection& operator=(const PostgresConnection&) = delete;
  ~PostgresConnection() { Close(); }

  // After UNAVAILABLE the statement may or may not have taken effect.
  absl::StatusOr<SqlRows> Run(const char* sql, SqlValues values, absl::FunctionRef<bool()> give_up);
  // Returns early when a NOTIFY has come since the last call.
  void AwaitNotice(std::chrono::milliseconds timeout);
  bool is_open() const { return connection_ != nullptr; }

 private:
  absl::Status Connect(absl::FunctionRef<bool()> give_up);
  void Close();
  bool Send(const char* sql, SqlValues values);
  bool AwaitResult(absl::FunctionRef<bool()> give_up);
  bool Poll(bool also_to_write, std::chrono::milliseconds timeout);
  absl::Status Fail(absl::string_view why);

  const PostgresAddress& address_;
  pg_conn* connection_ = nullptr;
};

}  // namespace statehive

#endif  // STATEHIVE_SERVER_STORE_POSTGRES_POSTGRES_CONNECTION_H_
