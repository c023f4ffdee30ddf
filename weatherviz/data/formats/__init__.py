"""One reader per data set format. Each `read(folder, split)` gives a `Listing`, or None for another format."""
