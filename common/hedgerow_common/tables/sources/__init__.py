"""One module for each kind of source. Each gives a header, and cells that have no meaning yet."""
