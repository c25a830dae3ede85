"""Fuser as a backend of `torch.compile`, and on PyTorch's tensors."""
