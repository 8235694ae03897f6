"""./dev demo: the same jobs without and with slicepack, on a real control plane."""
