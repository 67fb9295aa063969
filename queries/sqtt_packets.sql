-- Which thread-trace packets did each launch emit?
--
-- Packets come from `Recorder.packets`. tinygrad's SQTT blobs are kept undecoded, in `raw_traces`.
--
-- @topics: SQTT PKTS, PKTS, packets
-- @needs: packet
-- @order: launch_id, se, seq
-- @show: kernel, n, se, seq, cycle, type, cu, simd, wave
--
-- run:       the run's name
-- run_id:    the run's id
-- launch_id: the launch's id
-- kernel_id: the kernel's id
-- kernel:    the kernel's name, which other kernels can share
-- n:         1 for the kernel's first launch, 2 for its second
-- se:        the shader engine
-- seq:       its position in that engine's trace, from 0
-- cycle:     its time, in cycles
-- type:      its type
-- cu:        the compute unit
-- simd:      the SIMD
-- wave:      the wave slot, which successive waves reuse
SELECT l.run, l.run_id, l.launch_id, l.kernel_id, l.kernel, l.n, p.se, p.seq, p.cycle, p.type, p.cu, p.simd, p.wave
FROM launches l
JOIN packet p ON p.launch_id = l.launch_id
WHERE p.type <> 'NOP'
