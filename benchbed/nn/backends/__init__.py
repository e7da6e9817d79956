"""Where the arithmetic runs: compiled kernels on the CPU, or PyTorch."""
