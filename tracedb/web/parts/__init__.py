"""The data behind each view of the browser interface.

A part is a function of a `Reader` (a run, and perhaps an interval) and a key, such as a kernel's id, that returns
JSON-ready data. It is told how much it may hold and says how much there was. It needs no other part to have run.
`packing` puts parts into the one-file report, and `serving.served` offers them to the server.
"""
