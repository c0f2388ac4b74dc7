"""A module for each fuzz target, named after it.

`seeds()` yields the first inputs, as bytes or text. These are optional:

WORDS      What the format spells out, for libFuzzer's dictionary.
MAX_BYTES  The longest input to try. 4096 by default, and never less than the longest seed.
RUNS       How many inputs the seeded pass tries. It should take a few seconds.
"""
