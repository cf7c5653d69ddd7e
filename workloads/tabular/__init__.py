"""Reading and writing any table, whatever its columns mean."""
