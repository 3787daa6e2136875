"""Second stage of reading: find the tables on a sheet, and reshape them into one long table."""
