"""Pure array functions, one method a file, named in `registry`."""
