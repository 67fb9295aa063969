-- How much memory was in use at most?
--
-- Where the source counts operations, each kind of peak is the most at any operation, so they can be at different ones.
--
-- @topics: peak memory, memory, peaks
-- @needs: allocation, memory_space
-- @order: run_id, peak_bytes DESC NULLS LAST, device_id, space
-- @show: device, rank?, space, peak_bytes, peak_at_ns??, peak_op??, per_bank_bytes??, op??, buffers, inside_per_bank_bytes??, inside_op??, percent?
--
-- run:                   the run's name
-- run_id:                the run's id
-- device_id:             the device's id
-- device:                the device's name
-- space:                 the memory space
-- peak_bytes:            the most that live buffers held at once over all banks, in bytes; NULL where a buffer's size
--                        is unknown
-- peak_at_ns:            when that was first reached, in ns from the run's first event
-- buffers:               how many buffers were live then, or after `op`
-- rank:                  the process of a distributed job
-- per_bank_bytes:        the most that live buffers took of each bank after an operation, in bytes
-- peak_operation_id:     the id of the first operation that reached that
-- op:                    its number
-- inside_per_bank_bytes: the most of each bank in use while an operation ran, with temporary buffers and the circular
--                        buffers that were recorded, in bytes
-- inside_operation_id:   the id of the first operation that reached that
-- inside_op:             its number
-- capacity_bytes:        what can be allocated of each bank, in bytes
-- percent:               the share of a bank that was in use at most
-- peak_op:               the number of the first operation after which `peak_bytes` was reached
-- peak_bytes_operation_id: that operation's id
WITH changes AS (
    SELECT device_id, space, alloc_ns AS at_ns, bytes, 1 AS buffers FROM allocation WHERE alloc_operation_id IS NULL
    UNION ALL
    SELECT device_id, space, free_ns, -bytes, -1 FROM allocation WHERE free_ns IS NOT NULL
), levels AS (
    -- The default frame takes all changes of one moment together.
    SELECT device_id, space, at_ns, sum(bytes) OVER so_far AS bytes, sum(buffers) OVER so_far AS buffers,
           count(*) OVER whole = count(bytes) OVER whole AS known
    FROM changes
    WINDOW whole AS (PARTITION BY device_id, space), so_far AS (PARTITION BY device_id, space ORDER BY at_ns NULLS FIRST)
), ranked AS (
    SELECT *, row_number() OVER (PARTITION BY device_id, space ORDER BY bytes DESC, at_ns NULLS FIRST) AS place FROM levels
), highest AS (
    -- The condition spares runs that have millions of operations and no levels.
    SELECT l.space_id, CASE WHEN count(l.bytes) = count(l.buffers) THEN max(l.bytes) END AS bytes,
           max(l.per_bank_bytes) AS per_bank_bytes, max(l.inside_per_bank_bytes) AS inside
    FROM operation o
    JOIN memory_level l ON l.operation_id = o.id
    WHERE o.run_id IN (SELECT run_id FROM memory_space)
    GROUP BY l.space_id
), reached AS (
    SELECT h.space_id, h.bytes, h.per_bank_bytes, h.inside,
           min(o.id) FILTER (WHERE l.bytes = h.bytes) AS bytes_id,
           min(o.id) FILTER (WHERE l.per_bank_bytes = h.per_bank_bytes) AS after_id,
           min(o.id) FILTER (WHERE l.inside_per_bank_bytes = h.inside) AS inside_id
    FROM operation o
    JOIN memory_level l ON l.operation_id = o.id
    JOIN highest h ON h.space_id = l.space_id
    WHERE o.run_id IN (SELECT run_id FROM memory_space)
    GROUP BY h.space_id, h.bytes, h.per_bank_bytes, h.inside
)
SELECT s.run, s.run_id, s.device_id, s.device, s.space, p.bytes AS peak_bytes, CAST(NULL AS BIGINT) AS peak_at_ns,
       l.buffers, s.rank, p.per_bank_bytes, p.after_id AS peak_operation_id, o.number AS op,
       -- An operation whose inside is unknown can be the fuller one.
       CASE WHEN p.inside >= coalesce(p.per_bank_bytes, 0) THEN p.inside END AS inside_per_bank_bytes,
       i.id AS inside_operation_id, i.number AS inside_op, s.capacity_bytes,
       1e2 * CASE WHEN i.id IS NULL THEN p.per_bank_bytes ELSE p.inside END / NULLIF(s.capacity_bytes, 0) AS percent,
       b.number AS peak_op, p.bytes_id AS peak_bytes_operation_id
FROM reached p
JOIN memory_spaces s ON s.space_id = p.space_id
LEFT JOIN memory_level l ON l.operation_id = p.after_id AND l.space_id = p.space_id
LEFT JOIN operation b ON b.id = p.bytes_id
LEFT JOIN operation o ON o.id = p.after_id
LEFT JOIN operation i ON i.id = CASE WHEN p.inside >= coalesce(p.per_bank_bytes, 0) THEN p.inside_id END
UNION ALL
SELECT d.run, d.run_id, d.device_id, d.device, p.space, CASE WHEN p.known THEN CAST(p.bytes AS BIGINT) END,
       CASE WHEN p.known THEN p.at_ns END, CASE WHEN p.known THEN CAST(p.buffers AS BIGINT) END, d.rank,
       NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL
FROM ranked p
JOIN devices d ON d.device_id = p.device_id
WHERE p.place = 1
