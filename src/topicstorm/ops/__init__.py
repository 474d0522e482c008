"""Operating a deployment: finding it, the local cluster, its checks and its benchmark."""
