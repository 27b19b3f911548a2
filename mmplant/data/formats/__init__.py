"""One reader for each annotation format. Each turns a `Tree` of files into `Entry` objects."""
