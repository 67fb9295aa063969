-- How large was each collective, how fast, and how long did each rank wait in it for the others?
--
-- Ranks' clocks differ, but a collective ends on all ranks at about the same moment. So the rank whose part is the
-- shortest came last, and what another takes longer is its wait. The nth collective of a name and group on one rank is
-- taken for the nth on another only if both have as many, and their ends are as far apart as the two ranks' usually
-- are. Sends and receives are not matched, and ranks that are not in the run are not waited for.
--
-- @needs: event
-- @whole: a collective is matched with those of other ranks, whose intervals differ
-- @order: run_id, start_ns, event_id
-- @show: start_ns, rank??, name, process_group?, bytes, dur_ns, wait_ns??, last_rank??, bytes_per_s, bus_bytes_per_s??
--
-- run:             the run's name
-- run_id:          the run's id
-- event_id:        the id of its kernel's event, or of its host span where the host communicates
-- device_id:       the device's id
-- device:          the device's name
-- rank:            the process of a distributed job
-- name:            the collective's name where the trace gives it, else the kernel's
-- process_group:   the name of its group of ranks; NULL where the trace does not say
-- group_size:      the ranks in that group, likewise
-- n:               which of this rank's collectives of that name and group it is, from 1
-- start_ns:        when it began, in ns from the run's first event
-- dur_ns:          how long it took on this rank, in ns
-- bytes:           the size of this rank's input, in bytes; NULL where the trace does not say
-- bytes_per_s:     bytes over dur_ns, which includes the wait
-- bus_bytes_per_s: that, times the number of times that a byte of the input has to leave the rank; NULL without a
--                  group size
-- wait_ns:         dur_ns less the shortest on any rank, in ns; NULL where it was not matched
-- last_rank:       the rank with that shortest time
WITH named AS MATERIALIZED (
    SELECT run_id, event_name_id, meaning FROM event_meanings
    WHERE meaning IN ('communication', 'collective call', 'host collective')
), found AS (
    SELECT e.run_id, e.id, e.device_id, e.name_id, e.category, e.start_ns, e.dur_ns,
           coalesce(called.device_id, e.device_id) AS caller_id, coalesce(called.stream, e.stream) AS thread,
           coalesce(c.launched_ns, e.start_ns) AS asked_ns,
           -- SQLite indexes the list of an IN, but would run a join with `named` as nested scans.
           CASE WHEN e.name_id IN (SELECT event_name_id FROM named WHERE meaning = 'communication') THEN 'communication'
                WHEN e.name_id IN (SELECT event_name_id FROM named WHERE meaning = 'collective call') THEN 'collective call'
                ELSE 'host collective' END AS meaning
    FROM (SELECT DISTINCT run_id FROM named) having_any
    CROSS JOIN event e
    LEFT JOIN cause c ON c.event_id = e.id
    LEFT JOIN event called ON called.id = c.call_id
    WHERE e.run_id = having_any.run_id AND e.name_id IN (SELECT event_name_id FROM named)
), counted AS (
    SELECT f.*, n.name, count(*) FILTER (WHERE f.meaning = 'collective call') OVER (
        PARTITION BY caller_id, thread ORDER BY asked_ns, f.meaning, f.id ROWS UNBOUNDED PRECEDING
    ) AS calls
    FROM found f
    JOIN event_name n ON n.id = f.name_id
    WHERE f.category = CASE f.meaning WHEN 'communication' THEN 'kernel' ELSE 'host' END AND f.start_ns IS NOT NULL
), enclosed AS (
    -- Older traces describe a collective only in the host span around its launch.
    SELECT *, CASE WHEN asked_ns <= max(start_ns + dur_ns) FILTER (WHERE meaning = 'collective call') OVER of_call
                   THEN max(id) FILTER (WHERE meaning = 'collective call') OVER of_call END AS span_id
    FROM counted
    WINDOW of_call AS (PARTITION BY caller_id, thread, calls)
), described AS (
    SELECT e.run_id, e.id, e.device_id, e.start_ns, e.dur_ns, e.asked_ns, coalesce(n.name, e.name) AS name,
           CASE WHEN json_valid(own.arguments) THEN own.arguments END AS own,
           CASE WHEN json_valid(around.arguments) THEN around.arguments END AS around
    FROM enclosed e
    LEFT JOIN event_detail own ON own.event_id = e.id
    LEFT JOIN event_detail around ON around.event_id = CASE e.meaning WHEN 'host collective' THEN e.id ELSE e.span_id END
    LEFT JOIN event span ON span.id = e.span_id
    LEFT JOIN event_name n ON n.id = span.name_id
    WHERE e.meaning <> 'collective call'
), texts AS MATERIALIZED (
    SELECT run_id, id, device_id, start_ns, dur_ns, asked_ns, coalesce(own ->> '$."Collective name"', name) AS name,
           own ->> '$."Process Group Name"' AS process_group, own ->> '$."Group size"' AS group_size,
           lower(coalesce(own ->> '$.dtype', around ->> '$."Input type"[0]')) AS dtype,
           coalesce(own ->> '$."In msg nelems"',
                    CASE WHEN (around ->> '$."Input Dims"[0][4]') IS NULL AND (around ->> '$."Input Dims"[1]') IS NULL
                         THEN around ->> '$."Input Dims"[0][0]' END) AS size_0,
           CASE WHEN (own ->> '$."In msg nelems"') IS NULL THEN around ->> '$."Input Dims"[0][1]' END AS size_1,
           CASE WHEN (own ->> '$."In msg nelems"') IS NULL THEN around ->> '$."Input Dims"[0][2]' END AS size_2,
           CASE WHEN (own ->> '$."In msg nelems"') IS NULL THEN around ->> '$."Input Dims"[0][3]' END AS size_3
    FROM described
), widths (dtype, bytes) AS (VALUES
    ('double', 8), ('long', 8), ('long int', 8), ('float', 4), ('int', 4), ('half', 2), ('c10::half', 2),
    ('bfloat16', 2), ('c10::bfloat16', 2), ('short', 2), ('short int', 2), ('char', 1), ('signed char', 1), ('byte', 1),
    ('unsigned char', 1), ('bool', 1), ('float8_e4m3fn', 1), ('float8_e5m2', 1)
), sized AS (
    -- DuckDB fails on a cast of what is no number.
    SELECT t.run_id, t.id, t.device_id, d.rank, t.start_ns, t.dur_ns, t.asked_ns, CAST(t.name AS TEXT) AS name,
           replace(replace(lower(t.name), '_', ''), '-', '') AS sort, CAST(t.process_group AS TEXT) AS process_group,
           CASE WHEN ltrim(t.group_size, '0123456789') = '' AND length(t.group_size) BETWEEN 1 AND 9
                THEN NULLIF(CAST(t.group_size AS BIGINT), 0) END AS group_size,
           CASE WHEN ltrim(size_0 || coalesce(size_1, '') || coalesce(size_2, '') || coalesce(size_3, ''), '0123456789') = ''
                 AND length(size_0 || coalesce(size_1, '') || coalesce(size_2, '') || coalesce(size_3, '')) BETWEEN 1 AND 17
                THEN w.bytes * CAST('0' || size_0 AS BIGINT) * coalesce(CAST('0' || size_1 AS BIGINT), 1)
                     * coalesce(CAST('0' || size_2 AS BIGINT), 1) * coalesce(CAST('0' || size_3 AS BIGINT), 1) END AS bytes
    FROM texts t
    JOIN device d ON d.id = t.device_id
    LEFT JOIN widths w ON w.dtype = t.dtype
), numbered AS (
    SELECT *, row_number() OVER (alike ORDER BY asked_ns, id) AS n, count(*) OVER alike AS of_all
    FROM sized
    WINDOW alike AS (PARTITION BY device_id, process_group, name)
), matched AS (
    SELECT *, start_ns + dur_ns - first_value(start_ns + dur_ns) OVER (same ORDER BY rank, device_id) AS offset_ns,
           min(rank) OVER same AS first_rank, min(dur_ns) OVER same AS shortest_ns,
           first_value(rank) OVER (same ORDER BY dur_ns NULLS LAST, rank) AS last_rank,
           min(rank) OVER same < max(rank) OVER same AND count(dur_ns) OVER same = count(*) OVER same
               AND sort NOT LIKE '%send%' AND sort NOT LIKE '%recv%' AS has_peers
    FROM numbered
    WINDOW same AS (PARTITION BY run_id, process_group, name, of_all, n)
), placed AS (
    SELECT *, row_number() OVER (two_ranks ORDER BY offset_ns, id) AS place, count(*) OVER two_ranks AS places
    FROM matched
    WINDOW two_ranks AS (PARTITION BY device_id, first_rank, has_peers)
), drifted AS (
    -- The median offset is that of the two clocks.
    SELECT *, abs(offset_ns - max(offset_ns) FILTER (WHERE 2 * place IN (places, places + 1))
                                  OVER (PARTITION BY device_id, first_rank, has_peers)) AS drift_ns
    FROM placed
), checked AS (
    SELECT *, has_peers AND 2 * max(drift_ns) OVER (PARTITION BY run_id, process_group, name, of_all, n)
                            <= shortest_ns + 200000 AS is_matched
    FROM drifted
)
SELECT d.run, c.run_id, c.id AS event_id, c.device_id, d.device, c.rank, c.name, c.process_group, c.group_size, c.n,
       c.start_ns, c.dur_ns, c.bytes, 1e9 * c.bytes / NULLIF(c.dur_ns, 0) AS bytes_per_s,
       1e9 * c.bytes / NULLIF(c.dur_ns, 0) * CASE
           WHEN c.sort LIKE '%allreduce%' THEN 2e0 * (c.group_size - 1) / c.group_size
           WHEN c.sort LIKE '%allgather%' THEN 1e0 * (c.group_size - 1)
           WHEN c.sort LIKE '%reducescatter%' OR c.sort LIKE '%alltoall%' THEN 1e0 * (c.group_size - 1) / c.group_size
       END AS bus_bytes_per_s,
       CASE WHEN c.is_matched THEN c.dur_ns - c.shortest_ns END AS wait_ns,
       CASE WHEN c.is_matched THEN c.last_rank END AS last_rank
FROM checked c
JOIN devices d ON d.device_id = c.device_id
