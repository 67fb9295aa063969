-- Which counters were collected, and what do they mean?
--
-- @needs: counter
-- @order: counter_id
-- @show: counter, family, meaning, unit
--
-- run:        the run's name
-- run_id:     the run's id
-- counter_id: the counter's id
-- counter:    the counter's raw name
-- family:     the hardware block. A ratio is taken within one family
-- meaning:    conflicts, active, hits or misses; NULL for the rest
-- unit:       what it counts
WITH meanings (counter, family, meaning, unit) AS (VALUES
    ('SQC_LDS_BANK_CONFLICT', 'RDNA LDS', 'conflicts', 'cycles'),
    ('SQC_LDS_IDX_ACTIVE',    'RDNA LDS', 'active',    'cycles'),
    ('SQ_LDS_BANK_CONFLICT',  'CDNA LDS', 'conflicts', 'cycles'),
    ('SQ_LDS_IDX_ACTIVE',     'CDNA LDS', 'active',    'cycles'),
    ('GL2C_HIT',              'RDNA L2',  'hits',      'requests'),
    ('GL2C_MISS',             'RDNA L2',  'misses',    'requests'),
    ('TCC_HIT',               'CDNA L2',  'hits',      'requests'),
    ('TCC_MISS',              'CDNA L2',  'misses',    'requests')
)
SELECT r.name AS run, c.run_id, c.id AS counter_id, c.name AS counter, m.family, m.meaning, m.unit
FROM counter c
JOIN run r ON r.id = c.run_id
LEFT JOIN meanings m ON m.counter = c.name
