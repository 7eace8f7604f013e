// The tables and functions that statehive keeps in a database, as one constant SQL script.
#ifndef STATEHIVE_SERVER_STORE_POSTGRES_POSTGRES_SCHEMA_H_
#define STATEHIVE_SERVER_STORE_POSTGRES_POSTGRES_SCHEMA_H_

namespace statehive {

// Brings the schema `statehive` up to this release's version, or fails if it is newer.
extern const char* const kPostgresSchema;

}  // namespace statehive

#endif  // STATEHIVE_SERVER_STORE_POSTGRES_POSTGRES_SCHEMA_H_
