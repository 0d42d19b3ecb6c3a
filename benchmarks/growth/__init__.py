"""Every command and route on an input, and on ten times as much: python -m benchmarks.growth"""
