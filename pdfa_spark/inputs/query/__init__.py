"""`--query`: SQL that reshapes each row of an input before its columns are chosen."""
