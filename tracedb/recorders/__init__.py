"""One recorder per source. Each recognises its input by content, and writes through `store.recorder.Recorder`."""
