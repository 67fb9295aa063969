-- Which kernels lose the most to shared-memory bank conflicts?
--
-- @topics: conflicts, LDS conflicts
-- @needs: counter, metric
-- @order: conflicts DESC NULLS LAST, reported_percent DESC NULLS LAST, kernel_id, rank
-- @show: kernel_id, kernel, launches, conflicts, active, unit, conflict_percent, reported_percent??, line??, code??
-- @top: 20
-- @note: The line is in {file}. `tracedb query "conflict lines"` lists them all.
--
-- run:              the run's name
-- run_id:           the run's id
-- kernel_id:        the kernel's id
-- kernel:           the kernel's name, which other kernels can share
-- launches:         the launches in which conflicts were counted
-- conflicts:        work spent on conflicts over those launches, counted in `unit`; NULL where only a percentage was
--                   given
-- active:           all shared-memory work, likewise; NULL unless it was counted in the same launches
-- unit:             cycles (AMD) or wavefronts (NVIDIA)
-- conflict_percent: 100 * conflicts / active; NULL where shared memory was never active or that was not counted
-- reported_percent: the profiler's own LDSBankConflict, as a plain mean over the launches. On RDNA that is a share of
--                   shared-memory work too, but on CDNA a share of the GPU's active time
-- rank:             the process of a distributed job that used the device
-- file:             the source file of the line with the most conflicts, where the profiler counts them by instruction
-- line:             that line
-- code:             its text
-- line_percent:     its share of the conflicts that were counted by instruction
WITH paired AS (
    SELECT *, max(CASE WHEN meaning = 'active' THEN total END)
                  OVER (PARTITION BY kernel_id, rank, family, parts, launches, coverage) AS active
    FROM kernel_meanings
), together AS (
    SELECT run, run_id, kernel_id, kernel, rank, meaning, launches, total, active, unit, mean,
           CAST(NULL AS TEXT) AS file, CAST(NULL AS BIGINT) AS line, CAST(NULL AS TEXT) AS code,
           CAST(NULL AS DOUBLE) AS line_percent
    FROM paired
    WHERE meaning IN ('conflicts', 'conflict_percent') AND preference = 1
    UNION ALL
    -- Grouped with its kernel, since SQLite would run a join of the two as nested scans.
    SELECT run, run_id, kernel_id, kernel, rank, NULL, NULL, NULL, NULL, NULL, NULL, file, line, code, percent
    FROM conflict_lines
    WHERE place = 1
), answers AS (
    SELECT run, run_id, kernel_id, kernel, rank,
           max(launches) FILTER (WHERE meaning = 'conflicts') AS launches,
           max(total) FILTER (WHERE meaning = 'conflicts') AS conflicts,
           max(active) FILTER (WHERE meaning = 'conflicts') AS active,
           max(unit) FILTER (WHERE meaning = 'conflicts') AS unit,
           max(launches) FILTER (WHERE meaning = 'conflict_percent') AS reported_launches,
           max(mean) FILTER (WHERE meaning = 'conflict_percent') AS reported_percent,
           max(file) AS file, max(line) AS line, max(code) AS code, max(line_percent) AS line_percent
    FROM together
    GROUP BY run, run_id, kernel_id, kernel, rank
    HAVING count(meaning) > 0
)
SELECT run, run_id, kernel_id, kernel, coalesce(launches, reported_launches) AS launches, conflicts, active, unit,
       1e2 * conflicts / NULLIF(active, 0) AS conflict_percent, reported_percent, rank, file, line, code, line_percent
FROM answers
