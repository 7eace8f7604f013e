#include "server/store/postgres/postgres_schema.h"

namespace statehive {

// A later version adds an `IF found_version < N` block, and leaves those before it as they are.
// Locks are taken in this order: the row of `cluster`, a row of `nodes`, a row of `epochs`, and the
// advisory lock of merging, which no commit takes.
const char* const kPostgresSchema = R"sql(
DO $upgrade$
DECLARE
  found_version integer := 0;
BEGIN
  PERFORM pg_advisory_xact_lock(1937012069, 0);
  IF EXISTS (SELECT FROM pg_tables WHERE schemaname = 'statehive' AND tablename = 'cluster') THEN
    SELECT schema_version INTO found_version FROM statehive.cluster;
  END IF;
  IF found_version > 2 THEN
    RAISE 'its schema is at version %, of a newer release; upgrade the server', found_version
      USING ERRCODE = 'SH003';
  END IF;

  IF found_version < 1 THEN
    IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'statehive') THEN
      CREATE SCHEMA statehive;
    END IF;

    -- One row. Each change to the nodes, the shards or the definitions raises its version.
    CREATE TABLE statehive.cluster (
      schema_version integer NOT NULL,
      version bigint NOT NULL DEFAULT 0,
      node_secret text NOT NULL DEFAULT gen_random_uuid()::text || gen_random_uuid(),
      client_token text NOT NULL DEFAULT gen_random_uuid()::text || gen_random_uuid());
    INSERT INTO statehive.cluster (schema_version) VALUES (1);

    CREATE TABLE statehive.journal (
      end_position bigint PRIMARY KEY,
      bytes bytea NOT NULL)
      WITH (autovacuum_vacuum_scale_factor = 0.05, toast.autovacuum_vacuum_scale_factor = 0.05,
            toast.autovacuum_vacuum_cost_delay = 0);
    CREATE TABLE statehive.parts (
      key text COLLATE "C" PRIMARY KEY,
      version bigint NOT NULL,  -- The cluster's, when it was written.
      first_bytes bytea NOT NULL,
      bytes bytea NOT NULL);
    -- Compressing takes less time than writing the bytes that it saves.
    ALTER TABLE statehive.journal ALTER bytes SET COMPRESSION lz4;
    ALTER TABLE statehive.parts ALTER bytes SET STORAGE EXTERNAL;

    CREATE TABLE statehive.nodes (
      epoch bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
      process text NOT NULL,    -- The application_name of its connections.
      attempt bigint NOT NULL,  -- Counts that process's tries at joining.
      address text NOT NULL,
      lease_end timestamptz NOT NULL,
      listening boolean NOT NULL DEFAULT false,  -- Until then it is given no shards.
      leaving boolean NOT NULL DEFAULT false,
      version_seen bigint NOT NULL DEFAULT 0,
      closed_definitions integer[] NOT NULL DEFAULT '{}',
      trim_allowed bigint NOT NULL DEFAULT 0);
    CREATE TABLE statehive.shards (
      shard integer PRIMARY KEY,
      epoch bigint REFERENCES statehive.nodes ON DELETE SET NULL,
      served boolean NOT NULL DEFAULT false);  -- False while its node loads it.

    CREATE FUNCTION statehive.check_durability() RETURNS void LANGUAGE plpgsql AS $$
    BEGIN
      IF current_setting('fsync') = 'off' THEN
        RAISE 'with fsync = off a commit is not durable; turn it on' USING ERRCODE = 'SH003';
      ELSIF current_setting('synchronous_commit') = 'off' OR
          (current_setting('synchronous_commit') = 'local' AND
           current_setting('synchronous_standby_names') <> '') THEN
        RAISE 'with synchronous_commit = % a commit is not durable; set it to on',
          current_setting('synchronous_commit') USING ERRCODE = 'SH003';
      END IF;
    END $$;

    -- The fence: until this transaction ends, the node cannot be evicted. Epoch 0 is a writer
    -- that has joined no cluster, such as a restore.
    CREATE FUNCTION statehive.check_epoch(writer bigint) RETURNS void LANGUAGE plpgsql AS $$
    BEGIN
      PERFORM FROM statehive.nodes WHERE epoch = writer FOR KEY SHARE;
      IF NOT FOUND AND writer <> 0 THEN
        RAISE 'this node''s lease ran out, and epoch % is over', writer USING ERRCODE = 'SH001';
      END IF;
    END $$;

    -- Puts the entries at `start`, or at the journal's end if that is -1, and gives their end.
    CREATE FUNCTION statehive.write(writer bigint, start bigint, entries bytea[], keys bytea[],
                                    parts bytea[]) RETURNS bigint LANGUAGE plpgsql AS $$
    BEGIN
      PERFORM statehive.check_durability(), statehive.check_epoch(writer);
      IF cardinality(keys) > 0 THEN
        INSERT INTO statehive.parts
          SELECT DISTINCT ON (key) convert_from(key, 'UTF8'),
                 (SELECT version FROM statehive.cluster), substring(bytes, 1, 8), bytes
          FROM unnest(keys, parts) WITH ORDINALITY AS given(key, bytes, number)
          ORDER BY key, number DESC
          ON CONFLICT (key) DO UPDATE SET
            version = excluded.version, first_bytes = excluded.first_bytes, bytes = excluded.bytes;
      END IF;
      IF cardinality(entries) > 0 THEN
        -- Held until the commit, so entries become visible in order and with no gap.
        PERFORM pg_advisory_xact_lock(1937012069, 1);
        IF start < 0 THEN
          SELECT coalesce(max(end_position), 0) INTO start FROM statehive.journal;
        END IF;
        FOR number IN 1 .. cardinality(entries) LOOP
          start := start + length(entries[number]);
          INSERT INTO statehive.journal VALUES (start, entries[number]);
        END LOOP;
      END IF;
      RETURN start;
    END $$;

    CREATE FUNCTION statehive.read_journal(after bigint, max_bytes bigint)
      RETURNS SETOF statehive.journal LANGUAGE plpgsql STABLE AS $$
    DECLARE
      entry statehive.journal;
    BEGIN
      WHILE max_bytes > 0 LOOP
        SELECT * INTO entry FROM statehive.journal WHERE end_position > after
          ORDER BY end_position LIMIT 1;
        EXIT WHEN NOT FOUND;
        RETURN NEXT entry;
        after := entry.end_position;
        max_bytes := max_bytes - length(entry.bytes);
      END LOOP;
    END $$;

    -- Drops some of what no node needs, and gives whether there may be more. The last entry stays,
    -- since it says where the journal ends.
    CREATE FUNCTION statehive.trim(allowed bigint) RETURNS boolean LANGUAGE plpgsql AS $$
    DECLARE
      first_end bigint := (SELECT min(end_position) FROM statehive.journal);
      last_end bigint := (SELECT max(end_position) FROM statehive.journal);
      goal bigint := least(allowed, last_end - 1, (SELECT min(trim_allowed) FROM statehive.nodes));
      step bigint := least(goal, first_end + 16777216);
    BEGIN
      IF NOT pg_try_advisory_xact_lock(1937012069, 2) THEN RETURN false; END IF;
      DELETE FROM statehive.journal WHERE end_position BETWEEN first_end AND step;
      RETURN step < goal;
    END $$;

    -- Begins a change to the cluster, tells every node, and gives the new version.
    CREATE FUNCTION statehive.begin_change(writer bigint) RETURNS bigint LANGUAGE plpgsql AS $$
    DECLARE
      raised bigint;
    BEGIN
      UPDATE statehive.cluster SET version = version + 1 RETURNING version INTO raised;
      PERFORM statehive.check_durability(), statehive.check_epoch(writer);
      NOTIFY statehive;
      RETURN raised;
    END $$;

    -- Writes parts that were made from what the cluster held at version `seen`.
    CREATE FUNCTION statehive.write_unless_changed(writer bigint, seen bigint, keys bytea[],
                                                   parts bytea[])
      RETURNS bigint LANGUAGE plpgsql AS $$
    BEGIN
      IF statehive.begin_change(writer) <> seen + 1 THEN
        RAISE 'the cluster has changed meanwhile' USING ERRCODE = 'SH002';
      END IF;
      PERFORM statehive.write(writer, -1, '{}', keys, parts);
      RETURN seen + 1;
    END $$;

    -- Ends the process's earlier epoch, which waits for any commit that it has under way.
    CREATE FUNCTION statehive.join(joiner text, try bigint, reached_at text, lease interval,
                                   shard_count integer) RETURNS bigint LANGUAGE plpgsql AS $$
    DECLARE
      given bigint;
    BEGIN
      PERFORM statehive.begin_change(0);
      DELETE FROM statehive.nodes WHERE (process = joiner AND attempt < try) OR
                                        (address = reached_at AND statehive.is_over(lease_end));
      IF EXISTS (SELECT FROM statehive.nodes WHERE address = reached_at) THEN
        RAISE 'another node is at %; give each its own --advertise', reached_at
          USING ERRCODE = 'SH004';
      END IF;
      INSERT INTO statehive.shards SELECT generate_series(0, shard_count - 1)
        ON CONFLICT DO NOTHING;
      INSERT INTO statehive.nodes (process, attempt, address, lease_end)
        VALUES (joiner, try, reached_at, clock_timestamp() + lease) RETURNING epoch INTO given;
      RETURN given;
    END $$;

    -- After a restart of the database, nodes get the time to come back.
    CREATE FUNCTION statehive.is_over(lease_end timestamptz) RETURNS boolean LANGUAGE sql AS $$
      SELECT greatest(lease_end, pg_postmaster_start_time() + '2s') < clock_timestamp() $$;

    -- A node that froze halfway through sending a statement would hold its locks for ever.
    CREATE FUNCTION statehive.hang_up_on_expired() RETURNS void LANGUAGE sql AS $$
      SELECT count(pg_terminate_backend(pid))
      FROM pg_stat_activity JOIN statehive.nodes ON application_name = process
      WHERE statehive.is_over(lease_end) AND state = 'active' AND wait_event = 'ClientRead' AND
            usename = current_user $$;

    CREATE FUNCTION statehive.evict_expired(writer bigint) RETURNS void LANGUAGE plpgsql AS $$
    BEGIN
      PERFORM statehive.hang_up_on_expired();
      PERFORM statehive.begin_change(writer);
      DELETE FROM statehive.nodes WHERE statehive.is_over(lease_end);
    END $$;

    -- Takes the first of `wanted` that are free. Each comes with the version that it began at.
    CREATE FUNCTION statehive.take(writer bigint, wanted integer[], most integer)
      RETURNS TABLE (taken integer, tenure bigint) LANGUAGE plpgsql AS $$
    BEGIN
      tenure := statehive.begin_change(writer);
      RETURN QUERY UPDATE statehive.shards SET epoch = writer, served = false
        WHERE shard IN (SELECT shard FROM statehive.shards
                        WHERE epoch IS NULL AND shard = ANY (wanted)
                        ORDER BY array_position(wanted, shard) LIMIT most)
        RETURNING shard, tenure;
    END $$;
  END IF;

  IF found_version < 2 THEN
    -- Nodes of version 1 talk without TLS, so none may be left. One that has died is waited out.
    PERFORM pg_sleep_until(least(max(lease_end), clock_timestamp() + '10s')) FROM statehive.nodes
      HAVING count(*) > 0;
    IF EXISTS (SELECT FROM statehive.nodes WHERE lease_end > clock_timestamp()) THEN
      RAISE 'nodes of release 0.1.0 are running; stop them all, then start this release'
        USING ERRCODE = 'SH003';
    END IF;
    DELETE FROM statehive.nodes;
    UPDATE statehive.cluster SET schema_version = 2;

    -- PEM, for the nodes that are given no certificate. The first node makes them.
    ALTER TABLE statehive.cluster ADD node_certificate text, ADD node_key text;
    ALTER TABLE statehive.nodes
      ADD protocol integer NOT NULL,  -- The version of the one between nodes.
      ADD program text NOT NULL,      -- Equal for nodes that run the same build.
      ADD capacity integer NOT NULL DEFAULT 256,       -- The most shards that it has memory for.
      ADD unreachable bigint[] NOT NULL DEFAULT '{}';  -- The epochs that it has no link to.
    -- Why the shard could not be loaded. While this is set, no node takes it.
    ALTER TABLE statehive.shards ADD damage text;

    -- Commits lock these rows, which never change. A row of `nodes` gets a new version at each
    -- renewal, and while any transaction stays open a reader has to walk past all the old ones.
    CREATE TABLE statehive.epochs (
      epoch bigint PRIMARY KEY REFERENCES statehive.nodes ON DELETE CASCADE);

    CREATE OR REPLACE FUNCTION statehive.check_epoch(writer bigint) RETURNS void
      LANGUAGE plpgsql AS $$
    BEGIN
      PERFORM FROM statehive.epochs WHERE epoch = writer FOR KEY SHARE;
  IF NOT FOUND AND writer IS DISTINCT FROM 0 THEN
        RAISE 'this node''s lease ran out, and epoch % is over', writer USING ERRCODE = 'SH001';
      END IF;
    END $$;

    CREATE OR REPLACE FUNCTION statehive.check_durability() RETURNS void LANGUAGE plpgsql AS $$
    BEGIN
      IF current_setting('fsync') = 'off' AND
          current_setting('statehive.assume_durable', true) IS DISTINCT FROM 'on' THEN
        RAISE 'with fsync = off a commit is not durable; turn it on, or give --assume-durable if '
          'the service keeps commits safe by other means' USING ERRCODE = 'SH003';
      ELSIF current_setting('synchronous_commit') = 'off' OR
          (current_setting('synchronous_commit') = 'local' AND
           current_setting('synchronous_standby_names') <> '') THEN
        RAISE 'with synchronous_commit = % a commit is not durable; set it to on',
          current_setting('synchronous_commit') USING ERRCODE = 'SH003';
      END IF;
    END $$;

    -- Ends the process's earlier epoch, which waits for any commit that it has under way.
    DROP FUNCTION statehive.join;
    CREATE FUNCTION statehive.join(joiner text, try bigint, reached_at text, lease interval,
                                   shard_count integer, speaks integer, runs text)
      RETURNS bigint LANGUAGE plpgsql AS $$
    DECLARE
      given bigint;
    BEGIN
      PERFORM statehive.begin_change(0);
      DELETE FROM statehive.nodes WHERE (process = joiner AND attempt < try) OR
        ((address = reached_at OR protocol <> speaks) AND statehive.is_over(lease_end));
      IF EXISTS (SELECT FROM statehive.nodes WHERE protocol <> speaks) THEN
        RAISE 'the other nodes do not speak version % of the protocol between nodes; stop them '
          'all before changing to this release', speaks USING ERRCODE = 'SH004';
      ELSIF EXISTS (SELECT FROM statehive.nodes WHERE address = reached_at) THEN
        RAISE 'another node is at %; give each its own --advertise', reached_at
          USING ERRCODE = 'SH004';
      END IF;
      INSERT INTO statehive.shards SELECT generate_series(0, shard_count - 1)
        ON CONFLICT DO NOTHING;
      INSERT INTO statehive.nodes (process, attempt, address, lease_end, protocol, program)
        VALUES (joiner, try, reached_at, clock_timestamp() + lease, speaks, runs)
        RETURNING epoch INTO given;
      INSERT INTO statehive.epochs VALUES (given);
  INSERT INTO statehive.open_logs VALUES (given);
      RETURN given;
    END $$;

    -- Each epoch appends to a log of its own. Log 0 is what a restore, or version 1, has written.
ALTER TABLE statehive.journal RENAME TO entries;
ALTER TABLE statehive.entries RENAME end_position TO end_offset;
ALTER TABLE statehive.entries ADD log bigint NOT NULL DEFAULT 0,
  DROP CONSTRAINT journal_pkey, ADD PRIMARY KEY (log, end_offset);

-- The logs that may have entries which are not merged yet.
CREATE TABLE statehive.open_logs (log bigint PRIMARY KEY);

-- The journal: each row puts a stretch of one log at its end. Readers add the rows, not commits.
CREATE TABLE statehive.stretches (
  end_position bigint PRIMARY KEY,
  length bigint NOT NULL,
  log bigint NOT NULL,
  end_offset bigint NOT NULL) WITH (autovacuum_vacuum_scale_factor = 0.05);
CREATE INDEX ON statehive.stretches (log, end_offset);
INSERT INTO statehive.stretches SELECT max(end_offset), max(end_offset), 0, max(end_offset)
  FROM statehive.entries HAVING count(*) > 0;

-- Which logs have records of a shard, and up to which position.
CREATE TABLE statehive.tenures (
  shard integer,
  log bigint,
  until bigint,  -- Null until another node takes the shard.
  PRIMARY KEY (shard, log));

-- A key such as piece/5/0100 is of shard 5. Blobs of no shard have -1.
CREATE FUNCTION statehive.shard_of(key text) RETURNS integer LANGUAGE sql IMMUTABLE AS $$
  SELECT coalesce(substring(key FROM '^(?!definition/|source/)[a-z]+/([0-9]{1,3})(?:/|$)')::integer, -1)
$$;
ALTER TABLE statehive.parts ADD shard integer NOT NULL DEFAULT -1,
  DROP CONSTRAINT parts_pkey, ADD PRIMARY KEY (shard, key);
UPDATE statehive.parts SET shard = statehive.shard_of(key) WHERE statehive.shard_of(key) >= 0;
CREATE INDEX ON statehive.parts (key);

CREATE FUNCTION statehive.add_entries(to_log bigint, start bigint, entries bytea[])
RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
  FOR number IN 1 .. cardinality(entries) LOOP
    start := start + length(entries[number]);
    INSERT INTO statehive.entries (log, end_offset, bytes) VALUES (to_log, start, entries[number]);
  END LOOP;
  RETURN start;
END $$;

-- A commit. It touches only rows whose key begins with the writer's epoch.
CREATE FUNCTION statehive.append(writer bigint, start bigint, entries bytea[])
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  PERFORM statehive.check_durability(), statehive.check_epoch(nullif(writer, 0));
  PERFORM statehive.add_entries(writer, start, entries);
END $$;

-- Writes or deletes parts. A restore also gives entries, which go straight into the journal.
CREATE OR REPLACE FUNCTION statehive.write(writer bigint, start bigint, entries bytea[],
                                           keys bytea[], parts bytea[])
RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
  name text;
  of_shard integer;
  ending bigint;
BEGIN
  PERFORM statehive.check_durability(), statehive.check_epoch(writer);
  FOR number IN 1 .. cardinality(keys) LOOP
    name := convert_from(keys[number], 'UTF8');
    of_shard := statehive.shard_of(name);
    IF length(parts[number]) = 0 THEN
      DELETE FROM statehive.parts WHERE shard = of_shard AND key = name;
    ELSE
      INSERT INTO statehive.parts (shard, key, version, first_bytes, bytes)
        VALUES (of_shard, name,
                CASE WHEN of_shard < 0 THEN (SELECT version FROM statehive.cluster) ELSE 0 END,
                substring(parts[number], 1, 64), parts[number])
        ON CONFLICT (shard, key) DO UPDATE
        SET version = excluded.version, first_bytes = excluded.first_bytes, bytes = excluded.bytes;
    END IF;
  END LOOP;
  IF cardinality(entries) > 0 THEN
    ending := statehive.add_entries(0, start, entries);
    INSERT INTO statehive.stretches VALUES (ending, ending - start, 0, ending);
  END IF;
  RETURN ending;
END $$;

-- Writes parts if the one called `name` holds expected[1], or is absent and that is empty.
CREATE FUNCTION statehive.swap(writer bigint, name text, expected bytea[], keys bytea[],
                               parts bytea[]) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
  PERFORM statehive.check_epoch(writer), pg_advisory_xact_lock(1937012070, hashtext(name));
  IF expected[1] <> coalesce((SELECT bytes FROM statehive.parts WHERE key = name), '') THEN
    RETURN false;
  END IF;
  PERFORM statehive.write(writer, 0, '{}', keys, parts);
  RETURN true;
END $$;

-- What each open log has that is not in the journal. A log's last stretch outlives its entries.
CREATE VIEW statehive.unmerged AS
  SELECT log, NOT EXISTS (SELECT FROM statehive.epochs WHERE epoch = open.log) AS is_over,
    coalesce((SELECT max(end_offset) FROM statehive.stretches WHERE log = open.log), 0) AS merged,
    coalesce((SELECT max(end_offset) FROM statehive.entries WHERE log = open.log), 0) AS written
  FROM statehive.open_logs AS open;

-- Gives the journal's end. One statement reads all the logs, so they are cut at one moment.
CREATE FUNCTION statehive.merge() RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
  ending bigint;
  gained record;
BEGIN
  IF EXISTS (SELECT FROM statehive.unmerged WHERE written > merged OR is_over) THEN
    PERFORM statehive.check_durability(), pg_advisory_xact_lock(1937012069, 1);
    SELECT coalesce(max(end_position), 0) INTO ending FROM statehive.stretches;
    FOR gained IN SELECT * FROM statehive.unmerged ORDER BY log LOOP
      IF gained.written > gained.merged THEN
        ending := ending + gained.written - gained.merged;
        INSERT INTO statehive.stretches
          VALUES (ending, gained.written - gained.merged, gained.log, gained.written);
      END IF;
      DELETE FROM statehive.open_logs WHERE gained.is_over AND log = gained.log;
    END LOOP;
  END IF;
  RETURN (SELECT coalesce(max(end_position), 0) FROM statehive.stretches);
END $$;

CREATE FUNCTION statehive.locate(in_log bigint, at_offset bigint)
RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
  IF NOT EXISTS (SELECT FROM statehive.stretches WHERE log = in_log AND end_offset >= at_offset) THEN
    PERFORM statehive.merge();
  END IF;
  RETURN coalesce((SELECT end_position - (end_offset - at_offset) FROM statehive.stretches
                   WHERE log = in_log AND end_offset >= at_offset AND end_offset - length < at_offset
                   ORDER BY end_offset LIMIT 1), 0);
END $$;

-- With `shards`, it reads only the logs that have their records, and gives an empty entry where
-- some are missing.
DROP FUNCTION statehive.read_journal;
CREATE FUNCTION statehive.read_journal(after bigint, max_bytes bigint, shards integer[])
RETURNS TABLE (ends_at bigint, in_log bigint, ends_in_log bigint, entry bytea)
LANGUAGE plpgsql STABLE AS $$
DECLARE
  stretch statehive.stretches;
  shift bigint;
BEGIN
  FOR stretch IN SELECT * FROM statehive.stretches WHERE end_position > after ORDER BY end_position LOOP
    EXIT WHEN shards IS NOT NULL AND stretch.end_position - stretch.length > after;
    in_log := stretch.log;
    shift := stretch.end_position - stretch.end_offset;
    after := greatest(after, stretch.end_position - stretch.length);
    IF shards IS NULL OR in_log = 0 OR EXISTS (
        SELECT FROM statehive.tenures
        WHERE shard = ANY (shards) AND log = in_log AND coalesce(until > after, true)) THEN
      WHILE after < stretch.end_position LOOP
        SELECT end_offset, bytes INTO ends_in_log, entry FROM statehive.entries
          WHERE log = in_log AND end_offset > after - shift AND end_offset <= stretch.end_offset
          ORDER BY end_offset LIMIT 1;
        ends_at := ends_in_log + shift;
        EXIT WHEN NOT FOUND OR (shards IS NOT NULL AND ends_at - length(entry) <> after);
        RETURN NEXT;
        after := ends_at;
        max_bytes := max_bytes - length(entry);
        IF max_bytes <= 0 THEN RETURN; END IF;
      END LOOP;
      EXIT WHEN shards IS NOT NULL AND after < stretch.end_position;
    END IF;
    after := stretch.end_position;
  END LOOP;
  IF shards IS NOT NULL AND after < stretch.end_position THEN
    RETURN QUERY SELECT after, 0::bigint, after, ''::bytea;
  END IF;
END $$;

-- Drops some of what no node needs, and gives whether there may be more. The last stretch of the
-- journal stays, as does that of each open log, since they say where those end.
CREATE OR REPLACE FUNCTION statehive.trim(allowed bigint) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
  goal bigint := least(allowed, (SELECT min(trim_allowed) FROM statehive.nodes));
  bytes_left bigint := 16777216;
  stretch statehive.stretches;
  first_end bigint;
  last_end bigint;
BEGIN
  IF NOT pg_try_advisory_xact_lock(1937012069, 2) THEN RETURN false; END IF;
  DELETE FROM statehive.tenures WHERE until <= goal;
  FOR stretch IN SELECT * FROM statehive.stretches ORDER BY end_position LOOP
    EXIT WHEN stretch.end_position - stretch.length >= goal;
    last_end := stretch.end_offset - greatest(stretch.end_position - goal, 0);
    SELECT min(end_offset) INTO first_end FROM statehive.entries
      WHERE log = stretch.log AND end_offset > stretch.end_offset - stretch.length;
    IF first_end <= last_end THEN
      DELETE FROM statehive.entries
        WHERE log = stretch.log AND end_offset BETWEEN first_end AND least(last_end, first_end + bytes_left);
      bytes_left := bytes_left - (last_end - first_end) - 4096;
      IF bytes_left < 0 THEN RETURN true; END IF;
    END IF;
    DELETE FROM statehive.stretches
      WHERE end_position = stretch.end_position AND end_position <= goal
        AND end_position < (SELECT max(end_position) FROM statehive.stretches)
        AND (NOT EXISTS (SELECT FROM statehive.open_logs WHERE log = stretch.log) OR
             end_offset < (SELECT max(end_offset) FROM statehive.stretches WHERE log = stretch.log));
  END LOOP;
  RETURN false;
END $$;

-- The merge puts all that the last owner wrote before all that the new one will.
CREATE OR REPLACE FUNCTION statehive.take(writer bigint, wanted integer[], most integer)
RETURNS TABLE (taken integer, tenure bigint) LANGUAGE plpgsql AS $$
DECLARE
  ending bigint;
BEGIN
  tenure := statehive.begin_change(writer);
  ending := statehive.merge();
  FOR taken IN UPDATE statehive.shards SET epoch = writer, served = false
      WHERE shard IN (SELECT shard FROM statehive.shards
                      WHERE epoch IS NULL AND damage IS NULL AND shard = ANY (wanted)
                      ORDER BY array_position(wanted, shard) LIMIT most)
      RETURNING shard LOOP
    UPDATE statehive.tenures SET until = ending WHERE shard = taken AND until IS NULL;
    INSERT INTO statehive.tenures VALUES (taken, writer) ON CONFLICT (shard, log) DO UPDATE SET until = NULL;
    RETURN NEXT;
  END LOOP;
END $$;
  END IF;
  PERFORM statehive.check_durability();
END $upgrade$
)sql";

}  // namespace statehive
