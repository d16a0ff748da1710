project = "skcuda_c"
default_role = "literal"
