-- What did a profiler count and sample at each instruction?
--
-- Every instruction that the profiler lists has a row, in the order of the code. Sums run over all launches.
--
-- @needs: profiled_instruction
-- @order: kernel_id, rank, instruction_id
-- @show: kernel, pc??, hits??, latency_cycles??, pipe_stall_cycles??, samples??, reason??, conflicts??, line??, instruction
--
-- run:               the run's name
-- run_id:            the run's id
-- kernel_id:         the kernel's id
-- kernel:            the kernel's name, which other kernels can share
-- instruction_id:    the instruction's id
-- pc:                its address; NULL where the profiler gives none
-- instruction:       its text
-- file:              its source file, as the compiler knew it; NULL without line information
-- line:              its line: the innermost that is the user's, where calls were inlined
-- location_id:       the line's id
-- stack_id:          the id of the inlined calls that it is in, for stack_frames
-- hits:              how often a wave executed it
-- latency_cycles:    cycles that it was stalled, and then took to issue (CDNA) or to execute (RDNA): AMD's Latency
-- pipe_stall_cycles: the part of those in which the hardware could not take it: AMD's Stall
-- idle_cycles:       cycles from the end of the instruction before it to its start: AMD's Idle
-- samples:           the samples that found a wave at it; NULL where the kernel was not sampled
-- reason:            the reason that most of them have
-- reason_samples:    the samples that have it
-- conflicts:         its shared-memory work that was due to bank conflicts, in wavefronts
-- shared_accesses:   all its shared-memory work, likewise
-- rank:              the process of a distributed job that used the device
WITH counts AS (
    SELECT l.kernel_id, c.instruction_id, d.rank, CAST(sum(c.hits) AS BIGINT) AS hits,
           CAST(sum(c.latency_cycles) AS BIGINT) AS latency_cycles,
           CAST(sum(c.pipe_stall_cycles) AS BIGINT) AS pipe_stall_cycles,
           CAST(sum(c.idle_cycles) AS BIGINT) AS idle_cycles, CAST(sum(c.conflicts) AS BIGINT) AS conflicts,
           CAST(sum(c.shared_accesses) AS BIGINT) AS shared_accesses
    FROM launch l
    JOIN event e ON e.id = l.event_id
    JOIN device d ON d.id = e.device_id
    JOIN instruction_count c ON c.launch_id = l.id
    GROUP BY l.kernel_id, c.instruction_id, d.rank
), reasons AS (
    SELECT kernel_id, instruction_id, rank, reason, samples AS reason_samples,
           CAST(sum(samples) OVER (PARTITION BY instruction_id, rank) AS BIGINT) AS samples,
           row_number() OVER (PARTITION BY instruction_id, rank ORDER BY samples DESC, reason NULLS LAST) AS place
    FROM instruction_samples
), measured AS (
    SELECT kernel_id, rank FROM counts UNION SELECT kernel_id, rank FROM reasons
), ranks AS (
    SELECT kernel_id, rank FROM measured
    UNION
    SELECT kernel_id, NULL FROM profiled_instruction WHERE kernel_id NOT IN (SELECT kernel_id FROM measured)
)
SELECT r.name AS run, i.run_id, i.kernel_id, k.name AS kernel, i.id AS instruction_id, i.pc, i.text AS instruction,
       p.file, p.line, i.location_id, i.stack_id, c.hits, c.latency_cycles, c.pipe_stall_cycles, c.idle_cycles,
       coalesce(s.samples, 0 * max(s.samples) OVER (PARTITION BY i.kernel_id, n.rank)) AS samples, s.reason,
       CASE WHEN s.reason IS NOT NULL THEN s.reason_samples END AS reason_samples, c.conflicts, c.shared_accesses,
       n.rank
FROM ranks n
CROSS JOIN kernel k  -- in this order SQLite finds each by an index, and does not scan the ranks for each instruction
CROSS JOIN profiled_instruction i
JOIN run r ON r.id = i.run_id
LEFT JOIN location p ON p.id = i.location_id
LEFT JOIN counts c ON c.instruction_id = i.id AND coalesce(c.rank, -1) = coalesce(n.rank, -1)
LEFT JOIN reasons s ON s.instruction_id = i.id AND coalesce(s.rank, -1) = coalesce(n.rank, -1) AND s.place = 1
WHERE k.id = n.kernel_id AND i.run_id = k.run_id AND i.kernel_id = k.id
