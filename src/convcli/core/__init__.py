"""One convolution, the methods that compute it, and the layers and kernels built on it."""
