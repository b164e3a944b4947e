"""LLVM's passes as actions, and the programs that they act on."""
