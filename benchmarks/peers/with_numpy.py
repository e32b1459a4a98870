"""with_numpy.py SIGNAL KERNEL"""

import sys

import numpy as np

result = np.correlate(np.loadtxt(sys.argv[1]), np.loadtxt(sys.argv[2]))
sys.stdout.write("\n".join(map(repr, result.tolist())) + "\n")
