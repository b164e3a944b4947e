"""Code that runs inside the sandbox and talks to a device. It imports nothing else of kernelwright."""
