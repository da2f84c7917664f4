"""Files in and out: cubes, class maps, vectors, tables and models."""
