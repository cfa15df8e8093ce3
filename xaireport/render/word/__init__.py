"""The Word file: the finished page, element by element, in named styles."""
