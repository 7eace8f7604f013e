// One state of the search: the instances, their messages, and the timings that they may have.
// Each `moment` is one of the zone's, or kNone.
#ifndef STATEHIVE_ENGINE_VERIFY_SNAPSHOT_H_
#define STATEHIVE_ENGINE_VERIFY_SNAPSHOT_H_

#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "engine/verify/model/model.h"
#include "engine/verify/zone.h"

namespace statehive::verify {

struct Letter {
  std::string sender;
  Message message;
  bool is_return = false;
  int moment = kNone;  // It arrives by then.
};

// A row that can be copied, and reuses its memory when it is.
class RowCopy {
 public:
  RowCopy() = default;
  RowCopy(const RowCopy& other) { *this = other; }
  RowCopy(RowCopy&&) = default;
  RowCopy& operator=(RowCopy&&) = default;
  RowCopy& operator=(const RowCopy& other) {
    if (this != &other && other.layout_ != nullptr) For(*other.layout_).CopyFrom(other.view());
    return *this;
  }

  // Clears the row only if it had another layout.
  MutableRow For(const Layout& layout) {
    return std::exchange(layout_, &layout) == &layout ? row_.row() : row_.Reset(layout);
  }
  MutableRow row() { return row_.row(); }
  RowView view() const { return row_.view(); }

 private:
  const Layout* layout_ = nullptr;
  OwnedRow row_;
};

struct Instance {
  std::string id;
  int role = 0;
  RowCopy row;
  bool is_awake = false;                  // Whether a tick may change it.
  int tick_moment = kNone;                // Its next tick comes by then.
  int pause_moment = kNone;               // While it is paused, its deadlines count from this.
  absl::InlinedVector<int, 6> deadlines;  // The moment of each rank in the row.
  std::vector<Letter> mailbox;            // What has arrived while it is paused.
};

// A `leadsTo` whose condition has held, and whose goal has not since.
struct Obligation {
  int rule = 0;
  std::string id;
  int moment = kNone;
};

struct Snapshot {
  int Find(absl::string_view id) const;  // The instance's position, or kNone.

  int setup_left = 0;                   // How many steps of the setup are still to come.
  std::vector<Instance> instances;      // By id.
  std::vector<Letter> letters;          // By sender and receiver, then oldest first.
  std::vector<Obligation> obligations;  // By rule and id.
  Zone zone;
};

// Numbers the moments in the order in which ReadSnapshot does, and drops those not in use.
void RenumberMoments(Snapshot& snapshot);
// Numbers the tokens by which parents and children know each other, so that they do not grow.
void RenumberTokens(Snapshot& snapshot);

// Writes all but the zone. The first bit is set while the setup lasts.
void WriteSnapshot(const Model& model, const Snapshot& snapshot, BitWriter& out);
void ReadSnapshot(const Model& model, absl::string_view key, absl::string_view zone,
                  Snapshot& snapshot);

}  // namespace statehive::verify

#endif  // STATEHIVE_ENGINE_VERIFY_SNAPSHOT_H_
