-- Which buffers were allocated, and for how long?
--
-- @topics: buffers
-- @needs: allocation
-- @order: run_id, alloc_ns, allocation_id
-- @show: device, space, buffer, dtype, bytes, alloc_ns, free_ns
--
-- run:           the run's name
-- run_id:        the run's id
-- allocation_id: the allocation's id
-- device_id:     the device's id
-- device:        the device's name
-- space:         the memory space
-- buffer:        the source's name for it
-- dtype:         the type of its elements
-- bytes:         its size in bytes
-- alloc_ns:      when it was allocated, in ns from the run's first event
-- free_ns:       when it was freed, likewise; NULL where it never was
SELECT r.name AS run, a.run_id, a.id AS allocation_id, a.device_id, d.name AS device, a.space, a.name AS buffer,
       a.dtype, a.bytes, a.alloc_ns, a.free_ns
FROM allocation a
JOIN run r ON r.id = a.run_id
JOIN device d ON d.id = a.device_id
