"""Movies, tables and the results folder, in and out."""
