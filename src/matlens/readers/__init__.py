"""Tables, structures and SISSO job folders, read as people save them."""
