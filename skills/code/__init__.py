"""What source text is made of. Pure functions; ast-grep is imported at the first parse."""
