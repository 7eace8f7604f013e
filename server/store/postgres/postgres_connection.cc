#include "server/store/postgres/postgres_connection.h"

#include <endian.h>
#include <libpq-fe.h>
#include <poll.h>

#include <optional>
#include <thread>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace statehive {
namespace {

constexpr std::chrono::seconds kLongestStatement(60);
constexpr std::chrono::milliseconds kGiveUpPeriod(50);

void AppendInt32(size_t value, std::string& out) {
  const uint32_t big_endian = htobe32(value);
  out.append(reinterpret_cast<const char*>(&big_endian), sizeof(big_endian));
}

// The codes that begin with SH are raised by the schema's own functions.
absl::StatusCode CodeOfSqlState(absl::string_view state) {
  if (state == "SH002") return absl::StatusCode::kAborted;
  if (state == "SH004") return absl::StatusCode::kAlreadyExists;
  if (state == "XX001") return absl::StatusCode::kDataLoss;  // Such as a page's bad checksum.
  if (state == "SH003" || absl::StartsWith(state, "42")) {
    return absl::StatusCode::kFailedPrecondition;
  }
  return absl::StatusCode::kUnavailable;
}

}  // namespace

SqlValue SqlValue::Numbers(absl::Span<const int> numbers) {
  return absl::StrCat("{", absl::StrJoin(numbers, ","), "}");
}

SqlValue SqlValue::Blobs(absl::Span<const absl::string_view> blobs) {
  constexpr size_t kByteaType = 17;
  SqlValue value{std::string()};
  value.binary = true;
  size_t size = 20;
  for (const absl::string_view blob : blobs) size += 4 + blob.size();
  value.bytes.reserve(size);
  // One dimension, no nulls, the type, the length, and the first index.
  for (const size_t field : {size_t{1}, size_t{0}, kByteaType, blobs.size(), size_t{1}}) {
    AppendInt32(field, value.bytes);
  }
  for (const absl::string_view blob : blobs) {
    AppendInt32(blob.size(), value.bytes);
    value.bytes.append(blob.data(), blob.size());
  }
  return value;
}

SqlRows::SqlRows(pg_result* result) : result_(result, PQclear) {}

int SqlRows::size() const { return PQntuples(result_.get()); }

absl::string_view SqlRows::Bytes(int row, int column) const {
  return {PQgetvalue(result_.get(), row, column),
          static_cast<size_t>(PQgetlength(result_.get(), row, column))};
}

int64_t SqlRows::Number(int row, int column) const {
  uint64_t number = 0;
  for (const char byte : Bytes(row, column)) number = number << 8 | static_cast<uint8_t>(byte);
  return static_cast<int64_t>(number);
}

absl::Status PostgresConnection::Connect(absl::FunctionRef<bool()> give_up) {
  const absl::StatusOr<pg_conn*> connected = address_.Connect(give_up);
  if (!connected.ok()) return Fail(connected.status().message());
  connection_ = *connected;
  if (PQsetnonblocking(connection_, 1) != 0) return Fail(PQerrorMessage(connection_));
  PQsetNoticeProcessor(connection_, [](void*, const char*) {}, nullptr);
  // The schema's functions take a lock and must then see what its last holder wrote, which needs
  // read committed. The connection check lets a backend that waits for a lock notice that we have
  // given up and closed the connection.
  const auto limit = std::chrono::steady_clock::now() + std::chrono::seconds(2);
  return Run("SELECT set_config('default_transaction_isolation', 'read committed', false), "
             "set_config('client_connection_check_interval', '1s', false), "
             "set_config('jit', 'off', false), set_config('statehive.assume_durable', $1, false)",
             {std::string(address_.assume_durable ? "on" : "off")},
             [&] { return std::chrono::steady_clock::now() > limit; })
      .status();
}

void PostgresConnection::Close() { PQfinish(std::exchange(connection_, nullptr)); }

absl::Status PostgresConnection::Fail(absl::string_view why) {
  absl::Status failure = absl::UnavailableError(absl::StrCat(
      address_.description, ": ", absl::StripAsciiWhitespace(why.substr(0, why.find('\n')))));
  Close();
  return failure;
}

bool PostgresConnection::Poll(bool also_to_write, std::chrono::milliseconds timeout) {
  pollfd socket{PQsocket(connection_),
                static_cast<int16_t>(POLLIN | (also_to_write ? POLLOUT : 0))};
  return poll(&socket, 1, static_cast<int>(timeout.count())) > 0;
}

bool PostgresConnection::Send(const char* sql, SqlValues values) {
  std::vector<const char*> pointers;
  std::vector<int> lengths;
  std::vector<int> formats;
  for (const SqlValue& value : values) {
    pointers.push_back(value.bytes.c_str());
    lengths.push_back(static_cast<int>(value.bytes.size()));
    formats.push_back(value.binary ? 1 : 0);
  }
  return PQsendQueryParams(connection_, sql, static_cast<int>(values.size()), nullptr,
                           pointers.data(), lengths.data(), formats.data(), /*binary*/ 1) != 0;
}

bool PostgresConnection::AwaitResult(absl::FunctionRef<bool()> give_up) {
  const auto limit = std::chrono::steady_clock::now() + kLongestStatement;
  for (;;) {
    const int unsent = PQflush(connection_);
    if (unsent < 0) return false;
    if (unsent == 0 && PQisBusy(connection_) == 0) return true;
    if (Poll(unsent > 0, kGiveUpPeriod)) {
      if (PQconsumeInput(connection_) == 0) return false;
    } else if (give_up() || std::chrono::steady_clock::now() > limit) {
      return false;
    }
  }
}

absl::StatusOr<SqlRows> PostgresConnection::Run(const char* sql, SqlValues values,
                                                absl::FunctionRef<bool()> give_up) {
  // If the database hung up while we were idle, reconnect rather than fail the statement.
  while (is_open() && Poll(false, {})) {
    if (PQconsumeInput(connection_) == 0) Close();
  }
  if (absl::Status opened = is_open() ? absl::OkStatus() : Connect(give_up); !opened.ok())
    return opened;
  if (!Send(sql, values)) return Fail(PQerrorMessage(connection_));
  std::optional<SqlRows> rows;
  absl::Status refusal;
  while (AwaitResult(give_up)) {
    PGresult* result = PQgetResult(connection_);
    if (result == nullptr) {
      if (!refusal.ok()) return refusal;
      return rows.value_or(SqlRows(nullptr));
    }
    rows.emplace(result);
    if (PQresultStatus(result) != PGRES_FATAL_ERROR) continue;
    const char* state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    if (state == nullptr) break;
    refusal = {CodeOfSqlState(state),
               absl::StrCat(address_.description, ": ",
                            PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY))};
  }
  const absl::string_view why = PQerrorMessage(connection_);
  return Fail(why.empty() ? "no answer came in time" : why);
}

void PostgresConnection::AwaitNotice(std::chrono::milliseconds timeout) {
  if (!is_open()) return std::this_thread::sleep_for(timeout);
  const auto take_notices = [&] {
    bool any = false;
    for (; PGnotify* notice = PQnotifies(connection_); any = true) PQfreemem(notice);
    return any;
  };
  if (take_notices() || !Poll(false, timeout)) return;
  if (PQconsumeInput(connection_) == 0) return Close();
  take_notices();
}

}  // namespace statehive
