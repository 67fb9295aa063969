"""`tracedb serve`. `listening` starts it, `routes` takes requests, and `workers` has `jobs` done in other processes."""
