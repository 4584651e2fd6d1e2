"""Which files a name stands for, and whether an output would overwrite one of them."""
