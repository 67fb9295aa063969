-- How often do each kernel's requests hit the L2 cache?
--
-- @topics: cache, cache hits, hit rate
-- @needs: counter
-- @order: misses DESC NULLS LAST, kernel_id
-- @show: kernel_id, kernel, launches, hits, misses, hit_percent
-- @top: 20
--
-- run:         the run's name
-- run_id:      the run's id
-- kernel_id:   the kernel's id
-- kernel:      the kernel's name, which other kernels can share
-- launches:    the launches in which hits were counted
-- hits:        requests that hit, over those launches
-- misses:      requests that missed; NULL unless they were counted in as many launches
-- hit_percent: 100 * hits / (hits + misses); NULL where there were no requests
WITH counted AS (
    SELECT t.*, m.family, m.meaning, m.unit
    FROM kernel_counters t
    JOIN counter_meanings m ON m.counter_id = t.counter_id
)
SELECT h.run, h.run_id, h.kernel_id, h.kernel, h.launches, h.value AS hits, m.value AS misses,
       1e2 * h.value / NULLIF(1e0 * h.value + m.value, 0) AS hit_percent
FROM counted h
LEFT JOIN counted m
       ON m.kernel_id = h.kernel_id AND m.family = h.family AND m.launches = h.launches AND m.meaning = 'misses'
WHERE h.meaning = 'hits'
