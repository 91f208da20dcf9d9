"""Decision transformers: the network, its files, training, import and play."""
