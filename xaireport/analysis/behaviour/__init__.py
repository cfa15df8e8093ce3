"""How a model behaves: declared directions, robustness, fairness and proxies."""
