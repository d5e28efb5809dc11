"""YAML and JSON experiment files.

No key has a meaning here. A file is shown to the rules as a Python literal (`shadow`), which the
flow of values connects to the code that loads it (`loaded`). What the rules do to that literal is
then spliced into the file (`translation`).
"""
