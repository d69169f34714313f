"""The one path of a call: the pipeline, and the two drivers that carry out its steps."""
