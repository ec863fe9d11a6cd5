"""The one compiler: a model becomes the SQL behind classify, the macro, evaluate and export."""
