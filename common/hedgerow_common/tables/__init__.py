"""Reading and writing tables. Import from the modules, so that the light ones load without Arrow."""
