"""Quick answers for the docks, from a process that stays and remembers what it has read."""
