-- How full was each memory during each operation, and after it?
--
-- @topics: memory over operations, memory by operation, memory per operation
-- @needs: memory_space
-- @order: operation_id, device_id, space
-- @show: op, operation, device, rank?, space, buffers, bytes, per_bank_bytes, inside_per_bank_bytes??, circular_bytes??
--
-- run:                   the run's name
-- run_id:                the run's id
-- operation_id:          the operation's id
-- op:                    the source's number for it
-- operation:             its name
-- space_id:              the space's id
-- device_id:             the device's id
-- device:                the device's name
-- rank:                  the process of a distributed job
-- space:                 the memory space
-- buffers:               the buffers that were live afterwards; NULL where the source did not look
-- bytes:                 their size over all banks, in bytes; NULL where one's is unknown
-- per_bank_bytes:        what they took of each bank, in bytes
-- inside_per_bank_bytes: the most of each bank in use while it ran, with temporary buffers and the circular buffers
--                        that were recorded, in bytes
-- circular_bytes:        the part of that in circular buffers, in bytes; NULL where none were recorded
-- capacity_bytes:        what can be allocated of each bank, in bytes
-- percent:               the share of a bank that was in use: at most while it ran, or else afterwards
-- step:                  the step that its address map shows: the fullest, or where it failed; NULL for afterwards
SELECT s.run, o.run_id, o.id AS operation_id, o.number AS op, n.name AS operation, s.space_id, s.device_id, s.device,
       s.rank, s.space, l.buffers, l.bytes, l.per_bank_bytes, l.inside_per_bank_bytes, l.circular_bytes,
       s.capacity_bytes,
       1e2 * coalesce(l.inside_per_bank_bytes, l.per_bank_bytes) / NULLIF(s.capacity_bytes, 0) AS percent, l.step
FROM operation o
JOIN memory_level l ON l.operation_id = o.id
JOIN memory_spaces s ON s.space_id = l.space_id
JOIN event e ON e.id = o.event_id
JOIN event_name n ON n.id = e.name_id
