"""What a cell, an id or a column means, whichever source it came from."""
