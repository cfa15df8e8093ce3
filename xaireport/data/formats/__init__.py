"""One reader per kind of file. Each gives the cells as they are stored; `conversion` gives them their meaning."""
