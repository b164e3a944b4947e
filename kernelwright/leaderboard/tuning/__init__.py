"""A kernel's configurations as actions, on spaces in which every one has been measured."""
