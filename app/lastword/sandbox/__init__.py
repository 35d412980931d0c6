"""A local stand-in for X and for a model, served over HTTP, for the demo, the tests and the benchmarks.

It shares no code with `lastword.x`, so that a mistake there is not repeated here. Everyone in it is invented.
"""
