-- pg_dump of a small cluster of release 0.1.0, whose one node was killed. Every release must open it.
SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA statehive;
CREATE FUNCTION statehive.begin_change(writer bigint) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
    DECLARE
      raised bigint;
    BEGIN
      UPDATE statehive.cluster SET version = version + 1 RETURNING version INTO raised;
      PERFORM statehive.check_durability(), statehive.check_epoch(writer);
      NOTIFY statehive;
      RETURN raised;
    END $$;
CREATE FUNCTION statehive.check_durability() RETURNS void
    LANGUAGE plpgsql
    AS $$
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
CREATE FUNCTION statehive.check_epoch(writer bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
    BEGIN
      PERFORM FROM statehive.nodes WHERE epoch = writer FOR KEY SHARE;
      IF NOT FOUND AND writer <> 0 THEN
        RAISE 'this node''s lease ran out, and epoch % is over', writer USING ERRCODE = 'SH001';
      END IF;
    END $$;
CREATE FUNCTION statehive.evict_expired(writer bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
    BEGIN
      PERFORM statehive.hang_up_on_expired();
      PERFORM statehive.begin_change(writer);
      DELETE FROM statehive.nodes WHERE statehive.is_over(lease_end);
    END $$;
CREATE FUNCTION statehive.hang_up_on_expired() RETURNS void
    LANGUAGE sql
    AS $$
      SELECT count(pg_terminate_backend(pid))
      FROM pg_stat_activity JOIN statehive.nodes ON application_name = process
      WHERE statehive.is_over(lease_end) AND state = 'active' AND wait_event = 'ClientRead' AND
            usename = current_user $$;
CREATE FUNCTION statehive.is_over(lease_end timestamp with time zone) RETURNS boolean
    LANGUAGE sql
    AS $$
      SELECT greatest(lease_end, pg_postmaster_start_time() + '2s') < clock_timestamp() $$;
CREATE FUNCTION statehive."join"(joiner text, try bigint, reached_at text, lease interval, shard_count integer) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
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
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE statehive.journal (
    end_position bigint NOT NULL,
    bytes bytea NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.05', toast.autovacuum_vacuum_scale_factor='0.05', toast.autovacuum_vacuum_cost_delay='0');
ALTER TABLE ONLY statehive.journal ALTER COLUMN bytes SET COMPRESSION lz4;
CREATE FUNCTION statehive.read_journal(after bigint, max_bytes bigint) RETURNS SETOF statehive.journal
    LANGUAGE plpgsql STABLE
    AS $$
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
CREATE FUNCTION statehive.take(writer bigint, wanted integer[], most integer) RETURNS TABLE(taken integer, tenure bigint)
    LANGUAGE plpgsql
    AS $$
    BEGIN
      tenure := statehive.begin_change(writer);
      RETURN QUERY UPDATE statehive.shards SET epoch = writer, served = false
        WHERE shard IN (SELECT shard FROM statehive.shards
                        WHERE epoch IS NULL AND shard = ANY (wanted)
                        ORDER BY array_position(wanted, shard) LIMIT most)
        RETURNING shard, tenure;
    END $$;
CREATE FUNCTION statehive."trim"(allowed bigint) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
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
CREATE FUNCTION statehive.write(writer bigint, start bigint, entries bytea[], keys bytea[], parts bytea[]) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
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
CREATE FUNCTION statehive.write_unless_changed(writer bigint, seen bigint, keys bytea[], parts bytea[]) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
    BEGIN
      IF statehive.begin_change(writer) <> seen + 1 THEN
        RAISE 'the cluster has changed meanwhile' USING ERRCODE = 'SH002';
      END IF;
      PERFORM statehive.write(writer, -1, '{}', keys, parts);
      RETURN seen + 1;
    END $$;
CREATE TABLE statehive.cluster (
    schema_version integer NOT NULL,
    version bigint DEFAULT 0 NOT NULL,
    node_secret text DEFAULT ((gen_random_uuid())::text || gen_random_uuid()) NOT NULL,
    client_token text DEFAULT ((gen_random_uuid())::text || gen_random_uuid()) NOT NULL
);
CREATE TABLE statehive.nodes (
    epoch bigint NOT NULL,
    process text NOT NULL,
    attempt bigint NOT NULL,
    address text NOT NULL,
    lease_end timestamp with time zone NOT NULL,
    listening boolean DEFAULT false NOT NULL,
    leaving boolean DEFAULT false NOT NULL,
    version_seen bigint DEFAULT 0 NOT NULL,
    closed_definitions integer[] DEFAULT '{}'::integer[] NOT NULL,
    trim_allowed bigint DEFAULT 0 NOT NULL
);
ALTER TABLE statehive.nodes ALTER COLUMN epoch ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME statehive.nodes_epoch_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE statehive.parts (
    key text NOT NULL COLLATE pg_catalog."C",
    version bigint NOT NULL,
    first_bytes bytea NOT NULL,
    bytes bytea NOT NULL
);
ALTER TABLE ONLY statehive.parts ALTER COLUMN bytes SET STORAGE EXTERNAL;
CREATE TABLE statehive.shards (
    shard integer NOT NULL,
    epoch bigint,
    served boolean DEFAULT false NOT NULL
);
INSERT INTO statehive.cluster VALUES (1, 13, 'sample-node-secret', 'sample-client-token');
INSERT INTO statehive.journal VALUES (307, '\x6c6e38a719640600240203632d3100f66d38a71964060109100103100004000700010001050001030200030000240203632d3300f66d38a71964060109100103100004000700010001050001030200030000240203632d3500f66d38a71964060109100103100004000700010001050001030200030000240203632d3600f66d38a71964060109100103100004000700010001050001030200030000240203632d3700f66d38a71964060109100103100004000700010001050001030200030000240203632d3800f66d38a719640601091001031000040007000100010500010302000300004c0520646566666530303466366533353131366130323431333530653235376434613301008cabe9221f7f5e4bf66d38a719640600000001010102010101040101010501010106010101070101');
INSERT INTO statehive.journal VALUES (450, '\xa36e38a719640600240203632d32007f6e38a71964060109100103100004000700010001050001030200030000240203632d34007f6e38a719640601091001031000040007000100010500010302000300003c0520646566666530303466366533353131366130323431333530653235376434613301008cabe9221f7f5e4b7f6e38a7196406000201010103030101');
INSERT INTO statehive.journal VALUES (498, '\x324c3aa719640600270203632d3100d43e3aa71964060111132253020103132253020004010700020200010002040000');
INSERT INTO statehive.journal VALUES (706, '\x625d3aa719640600270203632d3300535d3aa7196406011113a53002010313a530020004010700020200010002040000270203632d3500535d3aa7196406011113a53002010313a530020004010700020200010002040000270203632d3600535d3aa7196406011113a53002010313a530020004010700020200010002040000270203632d3700535d3aa7196406011113a53002010313a530020004010700020200010002040000270203632d3800535d3aa7196406011113a53002010313a530020004010700020200010002040000');
INSERT INTO statehive.journal VALUES (754, '\x976c3aa719640600270203632d32008b6c3aa7196406011113f40202010313f402020004010700020200010002040000');
INSERT INTO statehive.journal VALUES (802, '\x5d793aa719640600270203632d340051793aa71964060111132e17020103132e17020004010700020200010002040000');
INSERT INTO statehive.journal VALUES (950, '\x948840a719640600270203632d33007d8840a71964060119138be5780103138be57800040207000202000100020401006305206264643733303766666231323830363732646230376462643539333836366537010011f6d813145ba0117d8840a71964060001000903000028270203632d33007d8840a71964060119138be5780103138be5780004020700020200010002040100');
INSERT INTO statehive.nodes OVERRIDING SYSTEM VALUE VALUES (2, 'statehive a7e860726c40a0f4', 1, '127.0.0.1:25215', '2027-01-02 17:33:26.235929+00', true, false, 13, '{}', 0);
INSERT INTO statehive.parts VALUES ('header', 1, '\x01bbae943c19b3b2', '\x01bbae943c19b3b2140407787868332d3634');
INSERT INTO statehive.parts VALUES ('definition/0000000000', 6, '\x0007636f756e7465', '\x0007636f756e74657201010c636f756e7465722e79616d6cc801232045616368206576656e74206d616b6573206f6e65206368616e67652c20736f2060636f756e74602073686f777320616e79207468617420776173206c6f7374206f72206170706c6965642074776963652e0a69643a20636f756e7465720a636f6e746578743a207b636f756e743a20302c206e6f74653a2022227d0a696e697469616c3a20636f756e74696e670a7374617465733a0a2020636f756e74696e673a0a202020206f6e3a0a2020202020206164643a207b646f3a20636f756e74202b3d20317d0a00020008636f756e74696e6703010005636f756e74046e6f746502197873746174652e646f6e652e73746174652e636f756e7465720361646400000003000000010300000000000003030004');
INSERT INTO statehive.parts VALUES ('checkpoint/1', 7, '\x2203000000000000', '\x220300000000000086653ba719640600030801001e0103632d330086653ba719640601111370080301031370080300040107001e0103632d350086653ba719640601111370080301031370080300040107001e0103632d360086653ba719640601111370080301031370080300040107001e0103632d370086653ba719640601111370080301031370080300040107001e0103632d380086653ba71964060111137008030103137008030004010700340520646566666530303466366533353131366130323431333530653235376434613300000000000000000000f66d38a719640600480520646566666530303466366533353131366130323431333530653235376434613301008cabe9221f7f5e4bf66d38a7196406000102010101040101010501010106010101070101');
INSERT INTO statehive.parts VALUES ('checkpoint/0', 7, '\x2203000000000000', '\x220300000000000093683ba719640600030800001e0103632d310093683ba71964060111136505030103136505030004010700340520646566666530303466366533353131366130323431333530653235376434613300000000000000000000f66d38a719640600380520646566666530303466366533353131366130323431333530653235376434613301008cabe9221f7f5e4bf66d38a71964060000000101');
INSERT INTO statehive.parts VALUES ('checkpoint/3', 7, '\x2203000000000000', '\x2203000000000000c5683ba719640600030803001e0103632d3400c5683ba7196406011113ba0603010313ba060300040107003405206465666665303034663665333531313661303234313335306532353764346133000000000000000000007f6e38a719640600380520646566666530303466366533353131366130323431333530653235376434613301008cabe9221f7f5e4b7f6e38a71964060003030101');
INSERT INTO statehive.parts VALUES ('checkpoint/2', 7, '\x2203000000000000', '\x2203000000000000cc683ba719640600030802001e0103632d3200cc683ba7196406011113b30603010313b3060300040107003405206465666665303034663665333531313661303234313335306532353764346133000000000000000000007f6e38a719640600380520646566666530303466366533353131366130323431333530653235376434613301008cabe9221f7f5e4b7f6e38a71964060002010101');
INSERT INTO statehive.shards VALUES (0, 2, true);
INSERT INTO statehive.shards VALUES (1, 2, true);
INSERT INTO statehive.shards VALUES (3, 2, true);
INSERT INTO statehive.shards VALUES (2, 2, true);
SELECT pg_catalog.setval('statehive.nodes_epoch_seq', 2, true);
ALTER TABLE ONLY statehive.journal
    ADD CONSTRAINT journal_pkey PRIMARY KEY (end_position);
ALTER TABLE ONLY statehive.nodes
    ADD CONSTRAINT nodes_pkey PRIMARY KEY (epoch);
ALTER TABLE ONLY statehive.parts
    ADD CONSTRAINT parts_pkey PRIMARY KEY (key);
ALTER TABLE ONLY statehive.shards
    ADD CONSTRAINT shards_pkey PRIMARY KEY (shard);
ALTER TABLE ONLY statehive.shards
    ADD CONSTRAINT shards_epoch_fkey FOREIGN KEY (epoch) REFERENCES statehive.nodes(epoch) ON DELETE SET NULL;
