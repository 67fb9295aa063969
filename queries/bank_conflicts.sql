-- Which kernels lose the most to shared-memory bank conflicts?
--
-- @topics: conflicts, LDS conflicts
-- @needs: counter
-- @order: conflicts DESC NULLS LAST, kernel_id
-- @show: kernel_id, kernel, launches, conflicts, active, unit, conflict_percent
-- @top: 20
--
-- run:              the run's name
-- run_id:           the run's id
-- kernel_id:        the kernel's id
-- kernel:           the kernel's name, which other kernels can share
-- launches:         the launches in which conflicts were counted
-- conflicts:        work spent on conflicts over those launches, counted in `unit`
-- active:           all shared-memory work, likewise; NULL unless it was counted in as many launches
-- unit:             cycles or wavefronts
-- conflict_percent: 100 * conflicts / active; NULL where shared memory was never active or that was not counted
WITH counted AS (
    SELECT t.*, m.family, m.meaning, m.unit
    FROM kernel_counters t
    JOIN counter_meanings m ON m.counter_id = t.counter_id
)
SELECT c.run, c.run_id, c.kernel_id, c.kernel, c.launches, c.value AS conflicts, a.value AS active, c.unit,
       1e2 * c.value / NULLIF(a.value, 0) AS conflict_percent
FROM counted c
LEFT JOIN counted a
       ON a.kernel_id = c.kernel_id AND a.family = c.family AND a.launches = c.launches AND a.meaning = 'active'
WHERE c.meaning = 'conflicts'
