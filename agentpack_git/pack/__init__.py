"""The one compiler: layers in, one budget, text out. Also the registry that `retrieve` reads."""
